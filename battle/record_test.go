package battle_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wire"
)

func TestPlayersSpectatorsAndTheReplayHaveTheSameLeaveTick(t *testing.T) {
	t.Parallel()
	for _, after := range []time.Duration{0, 2 * time.Second} {
		store := folder(t)
		run(t, sumgame.Game, battle.Config{Replays: store}, func(r *rig) {
			a, watcher, b := r.bot("a", lossy), r.bot("watcher", lossy), r.bot("b", lossy)
			m := r.start(90, "a", "b")
			if err := m.Watch(r.Context(), "watcher"); err != nil {
				r.Fatal(err)
			}
			time.Sleep(after)
			b.Close()
			r.agree(r.ended(m, battle.Finished), a, watcher)
			got, left := r.load(store, m.ID()), slices.Index(a.ticks, sim.Vacant|sim.Left)
			var recorded []sim.Presence
			for tick := range got.End.Ticks {
				in, _ := got.Inputs(tick)
				recorded = append(recorded, in.Presence[1])
			}
			if (left == 0) != (after == 0) || !slices.Equal(recorded, a.ticks) || !slices.Equal(watcher.ticks, a.ticks) ||
				!slices.Equal(got.Places, []replay.Place{{Tick: uint64(left), Player: 1}}) || must(replay.Verify(r.Context(), got, sumgame.Game)).Status != replay.Verified {
				r.Errorf("after %v, on tick %d: the replay has %v and %v; the spectator saw %v", after, left, got.Places, recorded, watcher.ticks)
			}
		})
	}
}

func TestTheReplayHasThePlayersTicksAndAShutdownFinishesIt(t *testing.T) {
	t.Parallel()
	store := folder(t)
	run(t, sumgame.Game, battle.Config{Trust: battle.Live, Replays: store}, func(r *rig) {
		a, b := r.bot("a", lossy), r.bot("b", lossy)
		r.bot("c", lossy)
		m := r.start(0, "a", "b")
		time.Sleep(4 * time.Second)
		b.Close()
		time.Sleep(time.Second)
		must(m.Join(r.Context(), "c"))
		if time.Sleep(7 * time.Second); !slices.Equal(r.kind.Matches(), []*battle.Match{m}) {
			r.Error("the match is not listed")
		}
		if err := r.srv.Shutdown(r.Context()); err != nil {
			r.Fatal(err)
		}
		got, saw := r.load(store, m.ID()), a.wait().ticks
		want := []replay.Place{
			{Tick: uint64(slices.Index(saw, sim.Vacant|sim.Left)), Player: 1}, {Tick: uint64(slices.Index(saw, sim.Joined|sim.Away)), Player: 1, UserID: "c"},
		}
		v := must(replay.Verify(r.Context(), got, sumgame.Game))
		if !slices.Equal(got.Places, want) || got.End.Abort != "shutdown" || got.End.Ticks != m.Outcome().Ticks || v.Status != replay.Verified || v.KeyFrames != 1 {
			r.Errorf("places %v, want %v; %+v; %+v", got.Places, want, got.End, v)
		}
	})
}

// A brokenStore has a full disk, or never answers.
type brokenStore struct {
	replay.Store
	hangs bool
}

func (s brokenStore) fail(ctx context.Context) error {
	if s.hangs {
		<-ctx.Done()
	}
	return syscall.ENOSPC
}

func (s brokenStore) Create(ctx context.Context, _ string) (io.WriteCloser, error) {
	return nil, s.fail(ctx)
}

func (s brokenStore) Put(ctx context.Context, _ string, _ []byte) error { return s.fail(ctx) }

func TestABrokenStoreStallsNoMatchAndTheServerGivesTheVerdict(t *testing.T) {
	t.Parallel()
	for _, hangs := range []bool{false, true} {
		results := make(chan battle.Result, 1)
		run(t, sumgame.Game, battle.Config{Trust: battle.Deferred, Replays: brokenStore{folder(t), hangs}, OnResult: collect(results)}, func(r *rig) {
			a := r.bot("a", netsim.Profile{})
			o := r.ended(r.start(60, "a"), battle.Finished)
			r.agree(o, a)
			if got := r.next(results); a.stats.Frozen > 0 || got.Basis != battle.Simulated || got.Hash != o.Hash {
				r.Errorf("%+v, %+v", a.stats, got)
			}
			r.wantMetrics(`battle_replays_total{kind="sum",result="failed"} 1`, `battle_results_total{kind="sum",result="unsaved"} 2`)
		})
	}
}

func TestAResultComesUntilItIsAcknowledgedAlsoAfterARestart(t *testing.T) {
	t.Parallel()
	for _, trust := range []battle.Trust{battle.Vote, battle.Deferred} {
		store, results := folder(t), make(chan battle.Result, 2)
		var tries atomic.Int32
		var outcome battle.Outcome
		config := battle.Config{Trust: trust, Replays: store, OnResult: func(context.Context, battle.Result) error {
			if tries.Add(1) == 1 {
				panic("a bug")
			}
			return errors.New("the database is down")
		}}
		run(t, sumgame.Game, config, func(r *rig) {
			r.bot("a", netsim.Profile{})
			m := r.start(30, "a")
			outcome = r.ended(m, battle.Finished)
			// The file is there before any shutdown, so a kill would leave the same.
			if _, err := store.Get(r.Context(), m.ID()+".result.json"); err != nil || trust == battle.Vote && (tries.Load() < 4 || tries.Load() > 5) {
				r.Errorf("%v; %d tries in 15 s", err, tries.Load())
			}
			r.wantMetrics(`battle_results_pending{kind="sum"} 1`)
		})
		config.OnResult = collect(results)
		newer := sumgame.Game
		newer.Events = nil
		for restart := range 2 {
			run(t, newer, config, func(r *rig) {
				time.Sleep(time.Minute)
				_ = worker(store).Once(r.Context())
				if time.Sleep(time.Minute); len(results) != 1 {
					r.Fatalf("trust %d: %d results after restart %d", trust, len(results), restart)
				}
			})
		}
		var sum sumgame.Result
		if got := <-results; !sim.ReadEvent(got.Result, &sum) || got.Hash != outcome.Hash || got.Basis < battle.Simulated || got.Players[0] != outcome.Players[0] {
			t.Errorf("trust %d: got %+v, want %+v", trust, got, outcome)
		}
	}
}

func TestUploadsAreOnlyForOnesOwnMatchesAndWithinTheQuotas(t *testing.T) {
	t.Parallel()
	uploads := folder(t)
	run(t, sumgame.Game, battle.Config{Uploads: uploads, UploadBytes: 15000, UploadBytesPerUser: 10000}, func(r *rig) {
		a, b, stranger := r.bot("a", netsim.Profile{}), r.bot("b", netsim.Profile{}), r.bot("c", netsim.Profile{})
		m := r.start(10, "a", "b")
		r.ended(m, battle.Finished)
		try := func(b *bot, size int, want string) {
			r.Helper()
			err := b.Transfer(r.Context(), &syspb.BattleRecording{Match: m.ID()}, bytes.NewReader(make([]byte, size)), wire.TransferOptions{Size: int64(size)})
			if (err == nil) != (want == "") || err != nil && (!errors.Is(err, wire.ErrUploadRefused) || !strings.Contains(err.Error(), want)) {
				r.Errorf("got %v, want %q", err, want)
			}
		}
		try(stranger, 10, "unwanted")
		try(a, 0, "size")
		try(a, 10001, "user_quota")
		try(a, 10000, "")
		try(a, 1, "unwanted")
		try(b, 5001, "total_quota")
		try(b, 5000, "")
		if ids := must(replay.List(r.Context(), uploads)); !slices.Equal(ids, []string{m.ID() + "-0", m.ID() + "-1"}) {
			r.Errorf("uploads %v", ids)
		}
	})
}

func TestALatecomerWithALargeStateIsCuredThroughAReconnect(t *testing.T) {
	t.Parallel()
	for padding, fields := range map[int]int{70 << 10: 1, 300 << 10: 0} {
		replays, uploads := folder(t), folder(t)
		run(t, sumgame.Game, battle.Config{Trust: battle.Live, Replays: replays, Uploads: uploads}, func(r *rig) {
			link := evensteptest.ClientOptions{Link: netsim.Profile{RTT: 40 * time.Millisecond}}
			idle := func(*bot, *sumMatch) {}
			a, late := connect(r, "a", sumgame.Game, link, idle), connect(r, "late", sumgame.Altered(200), link, idle)
			m := must(r.kind.Start(r.Context(), battle.Options{Roster: []string{"a", ""}, Data: sumgame.Data(330, padding)}))
			time.Sleep(5 * time.Second)
			must(m.Join(r.Context(), "late"))
			time.Sleep(2900 * time.Millisecond)
			late.Link.Cut()
			r.agree(r.ended(m, battle.Finished), a, late)
			theirs := r.load(uploads, m.ID()+"-1")
			d := must(replay.Diff(r.load(replays, m.ID()), theirs))
			if len(r.desyncs) != 1 || len(r.desyncs[0].Fields) != fields || theirs.Header.FirstTick < 128 || d.From != 180 || d.Fields[0].Field != "Sum" {
				r.Errorf("%d bytes: desyncs %v; from tick %d: %v", padding, r.desyncs, theirs.Header.FirstTick, d)
			}
		})
	}
}
