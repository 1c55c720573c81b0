// Under the race detector, compiling a real module takes many times as long.
//go:build !race

package battle_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/internal/wasmbuild"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wasmhost"
)

func TestARealModuleIsPublishedFetchedAndFailsOnlyItsOwnMatch(t *testing.T) {
	t.Parallel()
	built := must(wasmbuild.Build(t.Context(), wasmbuild.Config{Package: "../internal/sumgame"}))
	module, store := must(wasmhost.Load(built, wasmhost.Config{Interpret: true, CallTimeout: time.Minute})), folder(t)
	load := func(data []byte) (sim.Program, error) {
		if string(data) != string(built) {
			return nil, errors.New("another module came")
		}
		return module, nil
	}
	older, _ := version(0)
	run(t, older, battle.Config{Trust: battle.Live, Replays: store}, func(r *rig) {
		if err := r.kind.Publish(module, nil); err != nil {
			r.Fatal(err)
		}
		r.options.Load = load
		a, b := connect(r, "a", older, evensteptest.ClientOptions{}, fidget), r.bot("b", lossy)
		time.Sleep(time.Second)
		good, bad := r.start(60, "a"), r.start(0, "b")
		_ = bad.Command(r.Context(), sumgame.Crash)
		time.Sleep(30 * time.Second)
		if r.agree(good.Outcome(), a); good.Identity().Version != "1" || bad.Outcome().Ending != battle.Failed || b.wait().outcome.Hash != 0 {
			r.Errorf("%+v, %+v", good.Outcome(), bad.Outcome())
		}
		w := replay.Worker{Store: store, Simulation: func(_ context.Context, _ *replay.Header, kept []byte) (sim.Program, error) { return load(kept) }}
		if err := w.Once(r.Context()); err != nil || must(replay.LoadVerdict(r.Context(), store, good.ID())).Status != replay.Verified {
			r.Error(err)
		}
	})
}
