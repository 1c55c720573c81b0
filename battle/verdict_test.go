package battle_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
)

func TestAMajorityCannotForgeWhileTheHonestAreGone(t *testing.T) {
	t.Parallel()
	for _, leaves := range []bool{false, true} {
		run(t, sumgame.Game, battle.Config{}, func(r *rig) {
			roster, bots := r.cast("aXY", sumgame.Altered(49))
			m := r.start(50, roster...)
			if time.Sleep(time.Second); leaves {
				bots[0].Close()
			} else {
				bots[0].Link.Silence(netsim.Both)
			}
			o := r.ended(m, battle.Finished)
			if bots[0].Link.Restore(); o.Basis != battle.Simulated || desynced(o.Players) != "XY" {
				r.Errorf("leaves %t: %+v", leaves, o)
			}
		})
	}
}

func TestUnderDeferredAnEarlyClaimGainsNoMoreThanLeaving(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		cast   string
		length uint64
		want   string
	}{
		"alone, before the end":     {"X", 300, "abandoned none, left true"},
		"alone, to hide the end":    {"X", 21, "finished verified, left false"},
		"two, while one is offline": {"aXY", 120, "finished verified, left false"},
	} {
		store, results := folder(t), make(chan battle.Result, 1)
		run(t, sumgame.Game, battle.Config{Trust: battle.Deferred, Replays: store, OnResult: collect(results)}, func(r *rig) {
			roster, bots := r.cast(c.cast, endingAt(20))
			m := r.start(c.length, roster...)
			if time.Sleep(500 * time.Millisecond); len(bots) > 1 {
				bots[0].Link.Silence(netsim.Both)
			}
			r.ended(m, battle.Finished)
			bots[0].Link.Restore()
			_ = worker(store).Once(r.Context())
			got := r.next(results)
			if fmt.Sprintf("%v %v, left %t", got.Ending, got.Basis, got.Players[len(bots)-1].Left) != c.want ||
				got.Ending == battle.Finished && got.Ticks != c.length || desynced(got.Players) != strings.TrimPrefix(c.cast, "a") {
				r.Errorf("%s: %+v", name, got)
			}
		})
	}
}

func TestAStaleModuleAccusesNobody(t *testing.T) {
	t.Parallel()
	store, results := folder(t), make(chan battle.Result, 1)
	run(t, sumgame.Game, battle.Config{Trust: battle.Deferred, Module: []byte("stale"), Replays: store, OnResult: collect(results)}, func(r *rig) {
		r.bot("a", netsim.Profile{})
		o := r.ended(r.start(30, "a"), battle.Finished)
		w := replay.Worker{Store: store, Simulation: func(context.Context, *replay.Header, []byte) (sim.Program, error) { return sumgame.Altered(5), nil }}
		_ = w.Once(r.Context())
		if got := r.next(results); got.Hash != o.Hash || got.Basis != battle.Simulated || desynced(got.Players) != "" {
			r.Errorf("%+v", got)
		}
	})
}

func TestAShutdownLosesNoResultThatWasBeingSettled(t *testing.T) {
	t.Parallel()
	results := make(chan battle.Result, 1)
	run(t, sumgame.Game, battle.Config{OnResult: collect(results)}, func(r *rig) {
		a, b := r.bot("a", netsim.Profile{}), r.bot("b", netsim.Profile{})
		m := r.start(30, "a", "b")
		time.Sleep(time.Second)
		b.Link.Silence(netsim.Both)
		time.Sleep(time.Second) // the end is claimed, and waits for the other's word
		b.Link.Restore()
		if err := r.srv.Shutdown(r.Context()); err != nil {
			r.Fatal(err)
		}
		if o, got := m.Outcome(), r.next(results); o.Ending != battle.Shutdown || !o.Provisional || got.Ending != battle.Finished || got.Hash != a.wait().stats.Hash {
			r.Errorf("the outcome is %+v, and the result %+v", o, got)
		}
	})
}

func TestAMatchThatWasRunningAtACrashGetsItsResult(t *testing.T) {
	t.Parallel()
	for _, trust := range []battle.Trust{battle.Vote, battle.Deferred} {
		dir, remains, results := t.TempDir(), t.TempDir(), make(chan battle.Result, 4)
		config := battle.Config{Trust: trust, Replays: must(replay.OpenFolder(dir, replay.FolderConfig{})), OnResult: collect(results)}
		want := map[string]string{}
		run(t, sumgame.Game, config, func(r *rig) {
			r.cast("abcX", patched(49, func(s *sumgame.State) { s.Length = 0 }))
			running, over, lost := r.start(0, "a", "b"), r.start(50, "X"), r.start(0, "c")
			time.Sleep(2 * time.Second)
			running.Remove("b", nil)
			want[running.ID()], want[over.ID()] = "shutdown [{a 0 false false} {b 1 true false}]", "finished [{X 0 false false}]"
			want[lost.ID()] = "shutdown [{c 0 false false}]"

			neighbour := newServer()
			battle.Host(neighbour, sumgame.Game, config)
			evensteptest.Serve(r.T, neighbour)
			time.Sleep(2 * time.Second)
			if _ = worker(config.Replays).Once(r.Context()); len(results) > 0 || len(must(replay.List(r.Context(), config.Replays))) > 0 {
				r.Error("a running match was taken for a crashed one")
			}
			// A copy has no writer, as after a kill.
			if os.CopyFS(remains, os.DirFS(dir)) != nil || os.Remove(remains+"/"+lost.ID()+".replay.part") != nil {
				r.Fatal("the store was not copied")
			}
		})
		results = make(chan battle.Result, 4)
		config.Replays, config.OnResult = must(replay.OpenFolder(remains, replay.FolderConfig{})), collect(results)
		other, _ := version(2)
		run(t, other, config, func(r *rig) {
			if time.Sleep(time.Second); r.kind.Publish(sumgame.Game, nil) != nil {
				r.Fatal("not published")
			}
			_ = worker(config.Replays).Once(r.Context())
			if time.Sleep(time.Minute); len(results) != 2 {
				r.Fatalf("trust %d: %d results", trust, len(results))
			}
			for time.Sleep(2 * time.Hour); len(results) > 0; {
				got := <-results
				if fmt.Sprint(got.Ending, got.Players) != want[got.Match] || got.Provisional || got.Ending == battle.Finished && got.Ticks != 50 {
					r.Errorf("trust %d: got %+v, want %s", trust, got, want[got.Match])
				}
				delete(want, got.Match)
			}
			litter := func(e os.DirEntry) bool {
				return strings.HasSuffix(e.Name(), ".part") || strings.HasSuffix(e.Name(), ".result.json")
			}
			if files := must(os.ReadDir(remains)); len(want) > 0 || slices.ContainsFunc(files, litter) {
				r.Errorf("trust %d: no result for %v; the store has %v", trust, want, files)
			}
		})
	}
}
