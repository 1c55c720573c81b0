package battle_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wire"
)

// A boxed program hides its state's type, as a module does.
type boxed struct{ sim.Program }

func (b boxed) Open(setup sim.Setup) (sim.Machine, error) {
	m, err := b.Program.Open(setup)
	return struct{ sim.Machine }{m}, err
}

func version(n int) (sumGame, []byte) {
	g := sumgame.Altered(uint64(n))
	g.Version = fmt.Sprint(n)
	return g, []byte(strings.Repeat(g.Version, 50000))
}

func loadVersion(module []byte) (sim.Program, error) {
	g, _ := version(int(module[0] - '0'))
	return boxed{g}, nil
}

func TestVersionsRunSideBySideAndOldReplaysStillVerify(t *testing.T) {
	t.Parallel()
	one, first := version(1)
	two, second := version(2)
	store := folder(t)
	run(t, one, battle.Config{Module: first, Replays: store}, func(r *rig) {
		link := evensteptest.ClientOptions{Link: netsim.Profile{RTT: 50 * time.Millisecond}}
		running, old, updated := connect(r, "running", one, link, fidget), connect(r, "old", one, link, fidget), connect(r, "new", two, link, fidget)
		r.options.Load = loadVersion
		r.options.Fetch = func(context.Context, [32]byte) ([]byte, error) { return first, nil } // a stale cache
		var shown uint64
		fetcher := connect(r, "fetcher", one, link, func(_ *bot, m *sumMatch) {
			m.Poll = func(_ uint64, s *sumgame.State) sumgame.Input { shown = s.Ticks; return sumgame.Input{} }
		})
		before := r.start(150, "running")
		if time.Sleep(time.Second); r.kind.Publish(two, second) != nil {
			r.Fatal("not published")
		}
		_, err := r.kind.Start(r.Context(), battle.Options{Roster: []string{"old", "new"}})
		if !errors.Is(err, wire.ErrWrongBuild) || !strings.Contains(err.Error(), `"old" cannot run version "2"; "new" cannot run version "1"`) {
			r.Error(err)
		}
		beside, after := r.start(60, "old"), r.start(60, "new", "fetcher")
		if err := r.kind.Retire(beside.Identity()); err != nil || len(r.kind.Versions()) != 1 {
			r.Error(err)
		}
		page := httptest.NewRecorder()
		r.kind.Modules().ServeHTTP(page, httptest.NewRequest(http.MethodGet, fmt.Sprintf("/modules/%x.wasm", sha256.Sum256(first)), nil))
		if page.Body.String() != string(first) || !strings.Contains(page.Header().Get("Cache-Control"), "immutable") {
			r.Errorf("a running match's module: %d, %v", page.Code, page.Header())
		}

		time.Sleep(20 * time.Second)
		r.agree(before.Outcome(), running)
		r.agree(beside.Outcome(), old)
		r.agree(after.Outcome(), updated, fetcher)
		if before.Identity().Version+beside.Identity().Version+after.Identity().Version != "112" || shown < 50 || len(r.desyncs) > 0 {
			r.Errorf("the fetcher saw tick %d; desyncs %v", shown, r.desyncs)
		}
		if _, err := r.kind.Start(r.Context(), battle.Options{Roster: []string{"old"}}); !errors.Is(err, wire.ErrWrongBuild) {
			r.Errorf("a retired version: %v", err)
		}
		page = httptest.NewRecorder()
		if r.kind.Modules().ServeHTTP(page, httptest.NewRequest(http.MethodGet, fmt.Sprintf("/%x.wasm", sha256.Sum256(first)), nil)); page.Code != http.StatusNotFound {
			r.Errorf("a retired module: %d", page.Code)
		}

		verified := 0
		w := replay.Worker{
			Store: store, Simulation: func(_ context.Context, _ *replay.Header, module []byte) (sim.Program, error) {
				return loadVersion(module)
			},
			OnVerdict: func(v replay.Verdict) { verified += strings.Count(string(v.Status), "verified") },
		}
		if err := w.Once(r.Context()); err != nil || verified != 3 {
			r.Errorf("%d verified: %v", verified, err)
		}
	})
}

func TestAModuleIsSentOnlySoOften(t *testing.T) {
	t.Parallel()
	one, module := version(1)
	run(t, one, battle.Config{Module: module[:10]}, func(r *rig) {
		a := connect(r, "a", one, evensteptest.ClientOptions{}, func(*bot, *sumMatch) {})
		r.start(0, "a")
		for asked := 1; asked <= 17; asked++ {
			time.Sleep(time.Second)
			if _, err := client.Call(r.Context(), a.Seats()[0], &syspb.BattleFetchReq{}); errors.Is(err, wire.ErrWrongBuild) != (asked == 17) {
				r.Errorf("time %d: %v", asked, err)
			}
		}
		r.wantMetrics(`battle_refused_total{kind="sum",reason="fetches"} 1`)
	})
}

func TestAVersionCanGainItsModuleLater(t *testing.T) {
	t.Parallel()
	one, module := version(1)
	k := battle.Host(newServer(), one, battle.Config{})
	if err := k.Publish(one, module); err != nil || len(k.Versions()) != 1 {
		t.Fatalf("got %v and the versions %v", err, k.Versions())
	}
	if err := k.Publish(one, []byte("changed")); err == nil {
		t.Error("the module was replaced, so the first was not kept")
	}
}

func TestMistakesInPublishingAreRefused(t *testing.T) {
	t.Parallel()
	one, first := version(1)
	k, other := battle.Host(newServer(), one, battle.Config{Module: first}), one
	other.Name = "other"
	for want, err := range map[string]error{
		"another module": k.Publish(one, []byte("changed")), `the game "other"`: k.Publish(other, nil), "cannot publish": k.Publish(sumGame{}, nil),
		"is the last": k.Retire(k.Versions()[0]), "not published": k.Retire(sim.Identity{}), "<nil>": k.Publish(one, first),
	} {
		if !strings.Contains(fmt.Sprint(err), want) || len(k.Versions()) != 1 {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
