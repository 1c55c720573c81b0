package world_test

import (
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/client"
	clientbattle "github.com/evenstep/evenstep/client/battle"
	clientworld "github.com/evenstep/evenstep/client/world"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/wire"
	"github.com/evenstep/evenstep/world"
)

type (
	bout     struct{ Data []byte }
	noInput  struct{ Stick uint8 }
	boutOver struct{ Data []byte }
)

// bouts last five seconds, and their result is their set-up data.
var bouts = sim.Game[bout, noInput]{
	Name: "bout", Events: []any{boutOver{}},
	Start: func(b *bout, s sim.Setup) { b.Data = append(b.Data, s.Data...) },
	Step: func(b *bout, t *sim.Tick[noInput]) {
		if t.Number == 150 {
			sim.Finish(t, boutOver(*b))
		}
	},
}

// A ring is a town with a monster at (38.5, 10.5), whose players can fight.
type ring struct {
	*rig
	bouts    *battle.Kind
	monster  *entity
	match    *battle.Match
	outcomes []battle.Outcome
	failures []error
}

func fightIn(t *testing.T, test func(*ring)) {
	synctest.Test(t, func(t *testing.T) {
		r := &ring{rig: &rig{T: t, srv: evenstep.NewServer(evenstep.Config{Logger: slog.New(slog.DiscardHandler), ResumeWindow: 20 * time.Second, SaveTimeout: 3 * time.Second})}}
		r.bouts = battle.Host(r.srv, bouts, battle.Config{Trust: battle.Live})
		r.kind = world.Define(r.srv, "town", config{
			Map: field(),
			Open: func(t *town) (err error) {
				r.town = t
				r.monster, err = t.Spawn(point{X: 38.5, Y: 10.5}, nil)
				return err
			},
			Join:    func(_ *town, e *entity) error { e.Teleport(point{X: 36.5, Y: 10.5}); return nil },
			Refused: func(t *town, _ *entity, s world.Signal) { t.signals = append(t.signals, s) },
		})
		r.net = evensteptest.Serve(t, r.srv)
		if _, err := r.kind.Create(t.Context(), evenstep.RoomOptions{ID: "first", Permanent: true}); err != nil {
			t.Fatal(err)
		}
		test(r)
	})
}

func (r *ring) fighter() *player {
	p := r.join(slow, clientworld.Options[state]{})
	clientbattle.Listen(p.Client.Client, bouts, clientbattle.Options{}, func(m *clientbattle.Match[bout, noInput], err error) {
		if err != nil {
			r.Error(err)
			return
		}
		go func() { _, _ = m.Play(r.Context(), nil) }()
	})
	return p
}

func (r *ring) engage(setup func(world.Arena) []byte, entities ...*entity) (err error) {
	r.do(func(t *town) {
		err = t.Battle(r.bouts, world.Encounter[state]{
			Entities: entities, Setup: setup,
			Started: func(m *battle.Match) { r.match = m },
			Done: func(o battle.Outcome, err error) {
				r.outcomes, r.failures = append(r.outcomes, o), append(r.failures, err)
			},
		})
	})
	return err
}

func (r *ring) busy(e *entity) (busy bool) {
	r.do(func(*town) { busy = e.Busy() })
	return busy
}

// endsOnce waits long enough for a second outcome to show.
func (r *ring) endsOnce(want battle.Ending, entities ...*entity) {
	r.Helper()
	time.Sleep(time.Minute)
	r.do(func(*town) {
		if len(r.outcomes) != 1 || r.outcomes[0].Ending != want || r.failures[0] != nil {
			r.Errorf("the outcomes are %+v with %v, want one that is %v", r.outcomes, r.failures, want)
		}
	})
	for _, e := range entities {
		if r.busy(e) {
			r.Errorf("entity %d is still busy", e.ID())
		}
	}
}

func TestABattleTakesAPlayerAndAMonsterAndReturnsThem(t *testing.T) {
	fightIn(t, func(r *ring) {
		p, bystander := r.fighter(), r.fighter()
		_ = p.WalkTo(point{X: 20, Y: 10.5})
		time.Sleep(300 * time.Millisecond)
		_ = p.WalkTo(point{X: 20, Y: 30}) // still in flight
		err := r.engage(func(a world.Arena) []byte {
			wall := grid.Cell{X: 40 - a.Origin.X, Y: 9 - a.Origin.Y}
			if width, height := a.Ground.Size(); width != 24 || height != 16 || a.Ground.Open(wall) || !a.Ground.Open(grid.Cell{X: wall.X, Y: wall.Y + 1}) {
				t.Errorf("the arena of %d by %d at %v lacks the wall or its gap", width, height, a.Origin)
			}
			return []byte("set-up")
		}, p.entity, r.monster)
		if err != nil {
			t.Fatal(err)
		}
		spot := p.truth()
		if err := r.engage(nil, bystander.entity, r.monster); !errors.Is(err, wire.ErrBusy) || r.busy(bystander.entity) {
			t.Errorf("a second party's claim gave %v", err)
		}

		time.Sleep(time.Second)
		if !p.Self().Busy() || !bystander.Entity(r.monster.ID()).Busy() {
			t.Error("the clients do not show the fighters as busy")
		}
		r.do(func(*town) { bystander.entity.Edit().Round = 7 })
		time.Sleep(time.Second)
		if seen := p.Entity(bystander.Self().ID()); seen.State().Round != 0 {
			t.Error("the world's traffic went on during the battle")
		}

		r.endsOnce(battle.Finished, p.entity, r.monster)
		var result boutOver
		if !sim.ReadEvent(r.outcomes[0].Result, &result) || string(result.Data) != "set-up" {
			t.Errorf("the result is %q", result.Data)
		}
		r.near("the player who returned", p.shown(), spot, 0.02)
		if p.Self().Busy() || p.Entity(r.monster.ID()).Busy() || p.Entity(bystander.Self().ID()).State().Round != 7 {
			t.Error("the player was not caught up")
		}
		_ = p.WalkTo(point{X: 30, Y: 20})
		time.Sleep(5 * time.Second)
		r.near("the player who walked on", p.truth(), point{X: 30, Y: 20}, 0.02)
		if signals := r.signals(); len(signals) > 0 {
			t.Errorf("the hand-over raised %v", signals)
		}
	})
}

func TestAnAbortedBattleReturnsEveryone(t *testing.T) {
	fightIn(t, func(r *ring) {
		p := r.fighter()
		if err := r.engage(nil, p.entity, r.monster); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Second)
		r.do(func(*town) { r.match.Abort() })
		r.endsOnce(battle.Aborted, p.entity, r.monster)
	})
}

func TestAWorldThatClosesLeavesItsBattleToGoOn(t *testing.T) {
	fightIn(t, func(r *ring) {
		p := r.join(slow, clientworld.Options[state]{}) // who never loads, so the match lasts
		if err := r.engage(nil, p.entity, r.monster); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Second)
		r.do(func(t *town) { t.Room().Close() })
		time.Sleep(5 * time.Second)
		synctest.Wait()
		if len(r.outcomes) != 1 || r.outcomes[0].Ending != battle.Shutdown || !r.outcomes[0].Provisional || len(r.bouts.Matches()) != 1 {
			t.Errorf("Done got %+v, and %d matches run", r.outcomes, len(r.bouts.Matches()))
		}
	})
}

func TestALogoutInABattleFreesTheMonster(t *testing.T) {
	fightIn(t, func(r *ring) {
		p := r.fighter()
		if err := r.engage(nil, p.entity, r.monster); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Second)
		p.Close()
		r.endsOnce(battle.Abandoned, r.monster)
	})
}

func TestAPlayerWhoGivesUpReturnsEarlyAndOnlyOnce(t *testing.T) {
	fightIn(t, func(r *ring) {
		quitter, stayer := r.fighter(), r.fighter()
		if err := r.engage(nil, quitter.entity, stayer.entity); err != nil {
			t.Fatal(err)
		}
		time.Sleep(3 * time.Second)
		seats := quitter.Seats()
		if err := seats[len(seats)-1].Leave(r.Context()); err != nil {
			t.Fatal(err)
		}
		r.await("the quitter is back", func() bool { return !r.busy(quitter.entity) })
		if err := r.engage(nil, quitter.entity, r.monster); err != nil || !r.busy(stayer.entity) {
			t.Fatalf("the quitter cannot fight while the other goes on: %v", err)
		}
		r.await("the first battle is over", func() bool { return !r.busy(stayer.entity) })
		if !r.busy(quitter.entity) {
			t.Error("the end of the first battle took the quitter out of the second")
		}
	})
}

func TestABattleThatCannotStartReturnsEveryone(t *testing.T) {
	fightIn(t, func(r *ring) {
		p := r.fighter()
		if err := r.engage(func(world.Arena) []byte { return make([]byte, battle.MaxData+1) }, p.entity, r.monster); err != nil {
			t.Fatal(err)
		}
		r.await("the monster is free", func() bool { return !r.busy(r.monster) })
		if len(r.failures) != 1 || r.failures[0] == nil || r.busy(p.entity) {
			t.Errorf("Done got %v", r.failures)
		}
		for _, entities := range [][]*entity{{r.monster}, {p.entity, p.entity}, {p.entity, nil}} {
			if err := r.engage(nil, entities...); err == nil || r.busy(p.entity) || r.busy(r.monster) {
				t.Errorf("an encounter of %d entities gave %v", len(entities), err)
			}
		}
	})
}

func TestAReloadInABattleKeepsTheWorld(t *testing.T) {
	fightIn(t, func(r *ring) {
		var token string
		old := r.net.Connect(evensteptest.ClientOptions{Config: client.Config{OnCredential: func(c string) { token = c }}})
		if _, err := old.Join(r.Context(), client.JoinOptions{RoomID: "first"}); err != nil {
			t.Fatal(err)
		}
		var e *entity
		r.do(func(t *town) {
			for m := range t.Room().Members() {
				e = t.Player(m)
				e.Edit().Banner = "mine"
			}
		})
		if err := r.engage(nil, e, r.monster); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Second)

		var w *clientworld.World[*testpb.TableView]
		r.net.Connect(evensteptest.ClientOptions{Config: client.Config{Token: token}, Link: lossy, Subscribe: func(c *client.Client) {
			w = clientworld.Watch(c, clientworld.Options[state]{})
		}})
		r.await("the new client has its entity", func() bool { return w.Self() != nil })
		if self := w.Self(); !self.Busy() || self.State().Banner != "mine" || w.Map() == nil {
			t.Errorf("the reloaded player is busy: %v, with the state %v", self.Busy(), self.State())
		}
		r.do(func(*town) { r.match.Abort() })
		r.await("the player sees the monster", func() bool { return w.Entity(r.monster.ID()) != nil && !w.Self().Busy() })
	})
}
