package verification_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/cluster/verification"
	"github.com/evenstep/evenstep/internal/brokertest"
	"github.com/evenstep/evenstep/internal/clustered"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
)

func TestEachDeferredBattleIsVerifiedOnceThoughAWorkerIsKilled(t *testing.T) {
	t.Parallel()
	const matches = 3
	r, results := newRig(t, brokertest.One(t).URL(), quick), make(chan battle.Result, 2*matches)
	var kind *battle.Kind
	n, _ := r.node(r.url, func(srv *evenstep.Server, store replay.Store) {
		kind = battle.Host(srv, game, battle.Config{Trust: battle.Deferred, Replays: store, OnResult: func(_ context.Context, result battle.Result) error {
			results <- result
			return nil
		}})
	})
	for i := range matches {
		roster := []string{fmt.Sprint("ann", i), fmt.Sprint("bob", i)}
		for _, user := range roster {
			n.Connect(user, playing(t))
		}
		must(kind.Start(t.Context(), battle.Options{Roster: roster, Data: sumgame.Data(10, 0)}))
	}
	r.awaitMetric(n.Server.Admin(), `queued_total{queue="replays",result="stored"}`, matches)

	kill := r.stuckWorker()
	var simulated atomic.Int32
	for range 2 {
		r.work(replay.Worker{Simulation: func(context.Context, *replay.Header, []byte) (sim.Program, error) {
			simulated.Add(1)
			return game, nil
		}})
	}
	r.awaitOutcomes("verified", matches-1)
	r.awaitMetric(n.Server.Admin(), depth, 1)
	time.Sleep(quick.Silence * 5 / 4) // nothing must happen
	if got := simulated.Load(); got != matches-1 {
		t.Errorf("%d replays were simulated while a living worker had one of %d", got, matches)
	}
	kill()

	clustertest.Await(t, "every match has its result", func() bool { return len(results) == matches })
	seen := map[string]bool{}
	for range matches {
		result := <-results
		if r.verdict(result.Match, replay.Verified); result.Ending != battle.Finished || result.Basis != battle.Verified || seen[result.Match] {
			t.Errorf("%+v", result)
		}
		seen[result.Match] = true
	}
	if r.awaitMetric(n.Server.Admin(), depth, 0); simulated.Load() != matches {
		t.Errorf("%d replays were simulated %d times", matches, simulated.Load())
	}
}

func TestAReplayWaitsForAWorkerThatHasItsVersion(t *testing.T) {
	t.Parallel()
	config := quick
	config.Tries = 1
	r := newRig(t, brokertest.One(t).URL(), config)
	_, store := r.node(r.url, nil)
	r.work(replay.Worker{})
	r.record(store, "new.*", "2")
	r.record(store, "old", "1")
	r.verdict("old", replay.Verified)
	r.awaitOutcomes("passed", 2) // more than Tries

	newer := game
	newer.Version = "2"
	r.work(replay.Worker{Simulation: func(context.Context, *replay.Header, []byte) (sim.Program, error) { return newer, nil }})
	r.verdict("new.*", replay.Verified)
}

func TestWhatNoWorkerCanVerifyIsGivenUp(t *testing.T) {
	t.Parallel()
	config := quick
	config.Tries, config.Passes = 2, 2
	r := newRig(t, brokertest.One(t).URL(), config)
	_, store := r.node(r.url, nil)
	r.record(store, "unknown", "2")
	r.record(store, "gone", "1")
	if err := store.Delete(t.Context(), "gone.replay"); err != nil {
		t.Fatal(err)
	}
	r.work(replay.Worker{})
	if v := r.verdict("unknown", replay.Failed); !strings.Contains(v.Reason, "passed on 2 times") || v.Match != "unknown" {
		t.Errorf("%+v", v)
	}
	r.awaitOutcomes("missing", 1)
	if _, err := replay.LoadVerdict(t.Context(), r.store, "gone"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a replay that may yet be uploaded has a verdict: %v", err)
	}

	config.Name = "slow"
	r = newRig(t, r.url, config)
	r.record(r.store, "slow", "1")
	var tries atomic.Int32
	r.work(replay.Worker{Timeout: 20 * time.Millisecond, OnError: func(string, error) { tries.Add(1) },
		Simulation: func(ctx context.Context, _ *replay.Header, _ []byte) (sim.Program, error) {
			<-ctx.Done()
			return game, nil
		},
	})
	if v := r.verdict("slow", replay.Failed); !strings.Contains(v.Reason, "after 2 tries") || tries.Load() != 2 {
		t.Errorf("after %d tries: %+v", tries.Load(), v)
	}
}

func TestAReplayThatWasNeverQueuedIsFoundByASweep(t *testing.T) {
	t.Parallel()
	nats, config := brokertest.One(t), quick
	config.SweepEvery = 200 * time.Millisecond
	r := newRig(t, nats.URL(), config)
	n, store := r.node(r.url, nil)
	r.work(replay.Worker{})
	r.work(replay.Worker{})
	r.record(r.store, "its node died", "1")
	r.verdict("its node died", replay.Verified)

	nats.Stop()
	clustertest.Await(t, "the node notices", func() bool { return !clustered.Of(n.Node).Broker.Connected() })
	r.record(store, "in an outage", "1")
	r.awaitMetric(n.Server.Admin(), `queued_total{queue="replays",result="missed"}`, 1)
	nats.Restart()
	r.verdict("in an outage", replay.Verified)
	r.verdict("its node died", replay.Verified)
}

func TestConnectRefusesWhatCannotWork(t *testing.T) {
	t.Parallel()
	r := newRig(t, "", quick)
	judge := replay.Worker{Store: r.store, Simulation: func(context.Context, *replay.Header, []byte) (sim.Program, error) { return game, nil }}
	for want, config := range map[string]verification.Config{
		"needs the URL": {}, "Name must": {Name: "a.b"}, "Silence must": {Silence: time.Millisecond}, "negative": {Tries: -1},
	} {
		if _, err := verification.Connect(t.Context(), cluster.NATS{}, judge, config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// Each operation takes one short replay from its recording to a worker.
func BenchmarkQueue(b *testing.B) {
	r, judged := newRig(b, brokertest.One(b).URL(), quick), make(chan struct{}, 1)
	_, store := r.node(r.url, nil)
	r.work(replay.Worker{Simulation: func(context.Context, *replay.Header, []byte) (sim.Program, error) {
		judged <- struct{}{}
		return game, nil
	}})
	for i := 0; b.Loop(); i++ {
		r.record(store, fmt.Sprint(i), "1")
		<-judged
	}
}
