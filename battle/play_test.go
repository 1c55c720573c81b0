package battle_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/client"
	play "github.com/evenstep/evenstep/client/battle"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/rollback"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/wire"
)

func fidget(b *bot, m *sumMatch) {
	random := rand.New(rand.NewPCG(uint64(m.Place()), 0))
	var held sumgame.Input
	m.Poll = func(uint64, *sumgame.State) sumgame.Input {
		if random.IntN(3) == 0 {
			held.Stick = uint8(random.IntN(256))
		}
		if random.IntN(15) == 0 {
			if _, err := m.Command(uint16(random.IntN(3))); err == nil {
				b.given++
			}
		}
		return held
	}
	m.OnConfirmed = func(c rollback.Confirmation) { b.ticks = append(b.ticks, c.Inputs.Presence[len(c.Inputs.Presence)-1]) }
}

func TestTenPlayOverTheLaneWhileOneStallsAndReconnects(t *testing.T) {
	t.Parallel()
	run(t, sumgame.Game, battle.Config{}, func(r *rig) {
		roster := strings.Split("abcdefghij", "")
		var bots []*bot
		for _, user := range roster {
			bots = append(bots, r.bot(user, lossy))
		}
		m := r.start(450, roster...)
		time.Sleep(4 * time.Second)
		before := bots[1].Link.Stats().Down.Sent
		bots[0].Link.Silence(netsim.Both)
		time.Sleep(4 * time.Second)
		bots[0].Link.Restore()
		bots[0].Link.Cut()
		time.Sleep(6 * time.Second)
		down := bots[1].Link.Stats().Down.Sent

		o := r.ended(m, battle.Finished)
		r.agree(o, bots...)
		var result, theirs sumgame.Result
		if !sim.ReadEvent(o.Result, &result) || !sim.ReadEvent(bots[0].outcome.Result, &theirs) || result != theirs ||
			o.Basis != battle.Unanimous || o.Ticks != 450 || len(r.desyncs) > 0 {
			r.Errorf("%+v, desyncs %v", o, r.desyncs)
		}
		var late, frozen uint64
		for _, b := range bots[1:] {
			late, frozen = late+b.stats.Late, frozen+b.stats.Frozen
		}
		rate := (down.Bytes - before.Bytes) / 10
		r.Logf("%d bytes/s in %d datagrams/s, %d late, %d frozen; %+v", rate, (down.Datagrams-before.Datagrams)/10, late, frozen, bots[1].stats)
		if rate < 1500 || rate > 3000 || late > 9*450/50 || bots[0].stats.Frozen < 100 {
			r.Error("the healthy are over a budget, or the stall left no trace")
		}
	})
}

func TestWebSocketCarries60HzOnTheDefaultLimits(t *testing.T) {
	t.Parallel()
	run(t, sumgame.Game, battle.Config{TickRate: 60, HashEvery: 1}, func(r *rig) {
		refused := func(id wire.ID, err *wire.Error) { r.Errorf("%v was refused: %v", id, err) }
		options := evensteptest.ClientOptions{
			Config: client.Config{URL: "ws://game.test", NoLane: true, OnRefused: refused}, Link: netsim.Profile{RTT: 150 * time.Millisecond},
		}
		a, b := connect(r, "a", sumgame.Game, options, fidget), connect(r, "b", sumgame.Game, options, fidget)
		r.agree(r.ended(r.start(900, "a", "b"), battle.Finished), a, b)
		if a.stats.Late+a.stats.Frozen > 0 || a.stats.CommandsRun < 30 {
			r.Errorf("%+v", a.stats)
		}
	})
}

func TestAReloadedAppANewcomerAndASpectatorCatchUp(t *testing.T) {
	t.Parallel()
	for _, simulate := range []bool{false, true} {
		run(t, sumgame.Game, battle.Config{Trust: live(simulate), Spectators: 1}, func(r *rig) {
			a, b, newcomer, watcher := r.bot("a", lossy), r.bot("b", lossy), r.bot("new", lossy), r.bot("watcher", lossy)
			r.bot("extra", lossy)
			m := r.start(450, "a", "b", "")
			time.Sleep(8 * time.Second)
			reloaded := r.bot("a", lossy)
			place, err := m.Join(r.Context(), "new")
			if err := errors.Join(err, m.Watch(r.Context(), "watcher"), m.Command(r.Context(), sumgame.Potion, 1)); err != nil || place != 2 {
				r.Fatal(place, err)
			}
			_, full := m.Join(r.Context(), "extra")
			if !errors.Is(full, wire.ErrRoomFull) || !errors.Is(m.Watch(r.Context(), "extra"), wire.ErrRoomFull) || m.Watch(r.Context(), "b") == nil {
				r.Error("one too many got in")
			}
			o := r.ended(m, battle.Finished)
			r.agree(o, reloaded, b, newcomer, watcher)
			if !errors.Is(a.wait().err, wire.ErrReplaced) || a.given != a.noticed || len(r.desyncs) > 0 {
				r.Errorf("the old app ended with %v; desyncs %v", a.err, r.desyncs)
			}
			if (len(reloaded.ticks) < 450) != simulate || (o.Basis == battle.Simulated) != simulate || reloaded.stats.CommandsRun == 0 {
				r.Errorf("simulate %t: the new app ran %d ticks; %+v", simulate, len(reloaded.ticks), o)
			}
			if b.ticks[0] != sim.Vacant || !slices.Contains(b.ticks, sim.Joined|sim.Away) || b.ticks[449] != 0 || !simulate && !slices.Equal(b.ticks, watcher.ticks) {
				r.Errorf("the newcomer's place went %v", b.ticks)
			}
		})
	}
}

func TestAnotherBuildIsRefusedAndLeavesOnTickZero(t *testing.T) {
	t.Parallel()
	run(t, sumgame.Game, battle.Config{}, func(r *rig) {
		other := sumgame.Game
		other.Version = "2"
		left := make(chan error, 1)
		a := r.bot("a", lossy)
		b := connect(r, "b", other, evensteptest.ClientOptions{Config: client.Config{OnLeft: func(_ *client.Seat, err error) { left <- err }}}, fidget)
		id, _ := sumgame.Game.Identity()
		_ = b.Send(&syspb.BattleBuild{Name: id.Name, Version: id.Version, Kit: id.Kit, Layout: id.Layout}) // untrue
		time.Sleep(time.Second)
		o := r.ended(r.start(30, "a", "b"), battle.Finished)
		r.agree(o, a)
		if err := b.wait().err; !errors.Is(err, wire.ErrWrongBuild) || !strings.Contains(err.Error(), `version "1", not "2"`) || !errors.Is(<-left, wire.ErrWrongBuild) {
			r.Error(err)
		}
		if a.ticks[0] != sim.Vacant|sim.Left || !o.Players[1].Left || o.Basis != battle.Simulated {
			r.Errorf("%v, %+v", a.ticks, o)
		}
	})
}

func TestAMatchStartsWithoutWhoeverLoadsTooLong(t *testing.T) {
	t.Parallel()
	run(t, sumgame.Game, battle.Config{LoadTimeout: 2 * time.Second}, func(r *rig) {
		a := r.bot("a", netsim.Profile{})
		b := connect(r, "b", sumgame.Game, evensteptest.ClientOptions{}, func(b *bot, m *sumMatch) {
			time.Sleep(4 * time.Second)
			fidget(b, m)
		})
		r.agree(r.ended(r.start(120, "a", "b"), battle.Finished), a, b)
		if back := slices.Index(a.ticks, 0); a.ticks[0] != sim.Away || back < 40 || back > 55 {
			r.Errorf("the slow player's place went %v", a.ticks)
		}
	})
}

type maze struct {
	Level grid.Map
	Paths [][]grid.Cell
}

func TestWhoeverJoinsByASnapshotFindsTheSamePaths(t *testing.T) {
	t.Parallel()
	game := sim.Game[maze, uint8]{
		Name: "maze", Events: []any{uint8(0)}, NewScratch: func() any { return new(grid.Finder) },
		Start: func(m *maze, _ sim.Setup) { m.Level, _ = grid.New(12, 12) },
		Step: func(m *maze, t *sim.Tick[uint8]) {
			if n := int32(t.Players[0].Held); t.Number%5 == 0 {
				m.Level.SetBlocked(grid.Cell{X: 1 + n%10, Y: n / 10 % 12}, t.Number%15 != 0)
				path, _ := t.Scratch.(*grid.Finder).Path(nil, &m.Level, grid.Cell{}, grid.Cell{X: 11, Y: 11})
				m.Paths = append(m.Paths, path)
			}
			if t.Number == 299 {
				sim.Finish(t, uint8(0))
			}
		},
	}
	run(t, game, battle.Config{Trust: battle.Live, HashEvery: 1}, func(r *rig) {
		build := func(b *bot, m *play.Match[maze, uint8]) {
			m.Poll = func(tick uint64, _ *maze) uint8 { return uint8(tick * 37) }
			m.OnConfirmed = func(rollback.Confirmation) { b.ticks = append(b.ticks, 0) }
		}
		options := evensteptest.ClientOptions{Link: lossy}
		a, b := connect(r, "a", game, options, build), connect(r, "b", game, options, build)
		m := r.start(0, "a", "")
		time.Sleep(8 * time.Second)
		if _, err := m.Join(r.Context(), "b"); err != nil {
			r.Fatal(err)
		}
		r.agree(r.ended(m, battle.Finished), a, b)
		if len(r.desyncs) > 0 || len(b.ticks) > 150 {
			r.Errorf("desyncs %v; the newcomer ran %d ticks", r.desyncs, len(b.ticks))
		}
	})
}
