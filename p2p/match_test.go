package p2p_test

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/client"
	play "github.com/evenstep/evenstep/client/battle"
	peer "github.com/evenstep/evenstep/client/p2p"
	"github.com/evenstep/evenstep/internal/bytematch"
	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/natlab"
	"github.com/evenstep/evenstep/internal/peernet"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/p2p"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wire"
)

func TestAClientThatKnowsOnlyBattlesGetsARelayedMatch(t *testing.T) {
	var paid atomic.Value
	run(t, p2p.Config{OnResult: func(_ context.Context, result battle.Result) error { paid.Store(result.Match); return nil }}, func(r *rig) {
		a := r.bot("a")
		b := r.connect("b", func(c *client.Client, fn func(*sumMatch, error)) { play.Listen(c, sumgame.Game, play.Options{}, fn) })
		m := r.start(3, "a", "b")
		if len(r.kind.Matches()) != 1 {
			r.Error("the match is not listed")
		}
		if r.ended(m, battle.Finished, a, b); !m.Relayed() || a.paths() != nil || paid.Load() != m.ID() {
			r.Errorf("relayed %v, paths %v, paid for %v", m.Relayed(), a.paths(), paid.Load())
		}
	})
}

func TestStartRefusesABadRoster(t *testing.T) {
	run(t, p2p.Config{}, func(r *rig) {
		other := sumgame.Game
		other.Version = "2"
		r.bot("a")
		r.native("old", other, natlab.FullCone, peer.Options{})
		for want, rosters := range map[error][][]string{
			nil:                {{"a"}, {"a", "a"}, {"a", ""}, {"a", "b", "c", "d", "e"}},
			wire.ErrNoSession:  {{"a", "b"}},
			wire.ErrWrongBuild: {{"a", "old"}},
		} {
			for _, roster := range rosters {
				if _, err := r.kind.Start(r.Context(), p2p.Options{Roster: roster}); err == nil || want != nil && !errors.Is(err, want) {
					r.Errorf("%q: %v, want %v", roster, err, want)
				}
			}
		}
	})
}

func TestHostRefusesBadSettings(t *testing.T) {
	for _, config := range []p2p.Config{
		{ICEServers: []p2p.ICEServer{{URL: "turn:relay.test"}}}, {ICEServers: []p2p.ICEServer{{URL: "relay.test"}}}, {StallTimeout: time.Second}, {TickRate: -1},
	} {
		func() {
			defer func() {
				if _, ok := recover().(string); !ok {
					t.Errorf("%+v was taken", config)
				}
			}()
			p2p.Host(evenstep.NewServer(evenstep.Config{}), sumgame.Game, config)
		}()
	}
}

func TestAnAlteredClientIsNamedAndTheResultIsOfferedUntilTaken(t *testing.T) {
	var offers atomic.Int32
	run(t, p2p.Config{OnResult: func(_ context.Context, result battle.Result) error {
		if !result.Players[1].Desynced || offers.Add(1) == 1 {
			return errors.New("not now")
		}
		return nil
	}}, func(r *rig) {
		a, b := r.bot("a"), r.native("b", sumgame.Altered(15), natlab.FullCone, peer.Options{})
		m := r.start(6, "a", "b")
		o := r.ended(m, battle.Finished, a)
		<-b.done
		if want := []p2p.Fault{{UserID: "b", Place: 1, Offence: p2p.WrongState, Tick: 19}}; !slices.Equal(m.Faults(), want) ||
			o.Basis != battle.Simulated || o.Players[0].Desynced || !errors.Is(b.err, wire.ErrOutOfStep) {
			r.Errorf("%+v, %+v, %v", m.Faults(), o, b.err)
		}
		r.wantSignal(r.board.Desyncs(), m, "b", "wrong_state")
		r.wantMetrics(map[string]float64{`p2p_results_total{kind="sum",result="acknowledged"}`: 1, `p2p_results_total{kind="sum",result="refused"}`: 1})
	})
}

func TestAForgerIsNamedAndAFloodGoesNoFurther(t *testing.T) {
	run(t, p2p.Config{}, func(r *rig) {
		a, b := r.bot("a"), r.bot("b")
		m := r.start(6, "a", "b")
		time.Sleep(2 * time.Second)
		if running := r.board.Battles["sum"].Running(); len(running) != 1 || running[0].ID != m.ID() {
			r.Errorf("the console has the running matches %+v", running)
		}
		seat := b.match.Load().Seat()
		for range 150 {
			_ = seat.Send(&syspb.PeerSignal{Data: []byte{1}})
			time.Sleep(12 * time.Millisecond)
		}
		_ = seat.Send(&syspb.PeerDatagram{Peer: 3})
		var chunk lockstep.Writer
		(&lockstep.Rules{InputSize: 3}).WriteInput(&chunk, &lockstep.Input{Count: 1, Held: []byte{9, 9, 9}})
		_ = seat.Send(&syspb.PeerReport{Inputs: []*syspb.PeerInputs{{Term: 1, Chunks: [][]byte{chunk.Bytes()}, Signature: make([]byte, 64)}, {}}})
		r.ended(m, battle.Finished, a)
		if <-b.done; !slices.Equal(m.Faults(), []p2p.Fault{{UserID: "b", Place: 1, Offence: p2p.Forgery}}) || !errors.Is(b.err, wire.ErrFoulPlay) {
			r.Errorf("%+v, %v", m.Faults(), b.err)
		}
		r.wantSignal(r.board.Cheats(), m, "b", "forgery")
		if r.metric(`p2p_refused_total{kind="sum",reason="signals"}`) == 0 || r.metric(`p2p_refused_total{kind="sum",reason="malformed"}`) != 1 {
			r.Error("the refusals were not counted")
		}
	})
}

func TestLosingTheServerAndAResyncCostNoTick(t *testing.T) {
	run(t, p2p.Config{}, func(r *rig) {
		a, b := r.bot("a"), r.bot("b")
		var offers atomic.Int32
		client.On(b.Client.Client, func(*syspb.PeerOffer, *client.Seat) { offers.Add(1) })
		m := r.start(12, "a", "b")
		r.await(a, peer.Direct)
		a.Link.Silence(netsim.Up | netsim.Down)
		a.Link.Cut()
		time.Sleep(5 * time.Second)
		a.Link.Restore()
		noise := make([]byte, 32<<10)
		_, _ = rand.Read(noise)
		for range 64 { // which overflows the session's queue
			_ = r.srv.Session("b").Send(&syspb.BattleFeed{Data: noise})
		}
		r.ended(m, battle.Finished, a, b)
		if offers.Load() < 2 || slices.Max(a.ticks) != 0 || a.stats.Frozen+b.stats.Frozen > 0 || len(m.Faults()) > 0 {
			r.Errorf("%d offers, %+v, %+v, %v", offers.Load(), a.stats, b.stats, m.Faults())
		}
	})
}

func TestAReloadedAppCatchesUpAndPlaysOn(t *testing.T) {
	run(t, p2p.Config{}, func(r *rig) {
		a, b := r.bot("a"), r.bot("b")
		m := r.start(10, "a", "b")
		time.Sleep(3 * time.Second)
		b.stop()
		b = r.bot("b")
		r.await(b, peer.Direct)
		r.ended(m, battle.Finished, a, b)
		if !slices.Contains(a.ticks, sim.Away) || a.ticks[99] != 0 || !slices.Equal(a.ticks, b.ticks) || b.stats.CommandsRun == 0 || len(m.Faults()) > 0 {
			r.Errorf("%v, %+v, %v", a.ticks, b.stats, m.Faults())
		}
	})
}

func TestAPlayerWhoNeverLoadsIsAwayAndAbortEndsTheMatch(t *testing.T) {
	run(t, p2p.Config{LoadTimeout: time.Second}, func(r *rig) {
		a, options := r.bot("a"), peer.Options{}
		peernet.Client(&options, r.lab.Exposed().Net)
		r.connect("b", func(c *client.Client, _ func(*sumMatch, error)) {
			peer.Listen(c, sumgame.Game, options, func(*sumMatch, error) {})
		})
		m := r.start(0, "a", "b")
		time.Sleep(3 * time.Second)
		m.Remove("b", nil)
		time.Sleep(4 * time.Second)
		m.Abort()
		if <-a.done; a.outcome.Ending != play.Aborted || a.ticks[0] != sim.Away || !slices.Contains(a.ticks, sim.Vacant|sim.Left) || !m.Outcome().Players[1].Left {
			r.Errorf("%+v, %v, %v", a.outcome, a.err, a.ticks)
		}
	})
}

func TestAShutdownEndsTheMatch(t *testing.T) {
	run(t, p2p.Config{Module: []byte("module")}, func(r *rig) {
		a, b := r.bot("a"), r.bot("b")
		m := r.start(0, "a", "b")
		time.Sleep(3 * time.Second)
		if err := r.srv.Shutdown(r.Context()); err != nil {
			r.Fatal(err)
		}
		r.ended(m, battle.Shutdown)
		<-a.done
		<-b.done
		if _, err := replay.LoadModule(r.Context(), r.store, sha256.Sum256([]byte("module"))); err != nil {
			r.Error(err)
		}
	})
}

func TestAProgramOfUnknownTypesPlaysAsTheCLibraryDrivesIt(t *testing.T) {
	run(t, p2p.Config{}, func(r *rig) {
		a, options, hash := r.bot("a"), peer.Options{}, make(chan uint64, 1)
		peernet.Client(&options, r.lab.Exposed().Net)
		r.connect("b", func(c *client.Client, _ func(*sumMatch, error)) {
			bytematch.Listen(c, sumgame.Game, "sum", bytematch.Peers(options), func(opened any, _ error) {
				m := opened.(*play.Match[bytematch.Opaque, bytematch.Opaque])
				_ = bytematch.Core(opened).SetHeld([]byte{1, 2, 3})
				go func() {
					_, _ = m.Play(r.Context(), nil)
					hash <- m.Stats().Hash
				}()
			})
		})
		m := r.start(3, "a", "b")
		if o := r.ended(m, battle.Finished, a); <-hash != o.Hash || m.Relayed() {
			r.Errorf("%+v", o)
		}
	})
}
