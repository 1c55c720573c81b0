package cluster_test

import (
	"context"
	"errors"
	"math"
	"net"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/client"
	play "github.com/evenstep/evenstep/client/battle"
	clientworld "github.com/evenstep/evenstep/client/world"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/wire"
	"github.com/evenstep/evenstep/world"
)

type (
	worldState  = *testpb.TableView
	worldEntity = world.Entity[worldState]
	worldConfig = world.Config[worldTown, worldState]
)

var (
	worldStart = world.Point{X: 5.5, Y: 5.5}
	worldDen   = world.Point{X: 9.5, Y: 5.5}
	worldDoor  = grid.Cell{X: 20, Y: 20}
)

type worldTown struct {
	world.World[worldState]
	fights *battle.Kind
	wolf   *worldEntity
}

func (t *worldTown) hero(user string) *worldEntity {
	for m := range t.Room().Members() {
		if m.UserID() == user {
			return t.Player(m)
		}
	}
	return nil
}

// A worldFleet hands each world that opens to the test.
type worldFleet struct {
	*battleFleet
	opened chan *worldTown
}

func worldStartFleet(t *testing.T) *worldFleet {
	return &worldFleet{battleStartFleet(t), make(chan *worldTown, 16)}
}

// node defines a kind of world with a wolf, whose players start at worldStart.
func (f *worldFleet) node(role cluster.Role, kind string, c worldConfig) *battleNode {
	return f.battleFleet.node(role, battleVersion("1"), battle.Config{}, func(srv *evenstep.Server, fights *battle.Kind) {
		f.define(srv, fights, kind, c)
	})
}

func (f *worldFleet) gateway(c worldConfig) *battleNode { return f.withCaves(cluster.Gateway, c, c) }

func (f *worldFleet) withCaves(role cluster.Role, town, cave worldConfig) *battleNode {
	return f.battleFleet.node(role, battleVersion("1"), battle.Config{}, func(srv *evenstep.Server, fights *battle.Kind) {
		f.define(srv, fights, "town", town)
		f.define(srv, fights, "cave", cave)
	})
}

func (f *worldFleet) define(srv *evenstep.Server, fights *battle.Kind, kind string, c worldConfig) {
	ground, _ := grid.New(32, 32)
	c.Map = &ground
	c.Open = func(t *worldTown) (err error) {
		t.fights = fights
		t.wolf, err = t.Spawn(worldDen, &testpb.TableView{Banner: "wolf"})
		f.opened <- t
		return err
	}
	c.Join = func(_ *worldTown, e *worldEntity) error {
		e.Edit().Hand = append(e.State().Hand, "stick")
		e.Teleport(worldStart)
		return nil
	}
	world.Define(srv, kind, c)
}

// do runs fn on a world's loop.
func (f *worldFleet) do(t *worldTown, fn func()) {
	f.Helper()
	done := make(chan struct{})
	inside.RoomOf(t.Room()).Post(func(any) { defer close(done); fn() })
	battleNext(f.T, "a world's loop", done)
}

type worldBot struct {
	*battleBot
	view *clientworld.World[worldState]
	left chan error // from its first seat
}

func (f *worldFleet) enter(addr, user string, to client.JoinOptions) *worldBot {
	f.Helper()
	b := &worldBot{left: make(chan error, 1)}
	b.battleBot = f.bot(addr, user, battleVersion("1"), play.Options{}, func(c *client.Client) {
		b.view = clientworld.Watch(c, clientworld.Options[worldState]{OnError: func(err error) { f.Error(err) }})
	})
	seat, err := b.Join(f.Context(), to)
	if err != nil {
		f.Fatal(err)
	}
	seat.OnLeft(func(reason error) { b.left <- reason })
	f.free(b)
	return b
}

func (f *worldFleet) free(b *worldBot) {
	f.Helper()
	clustertest.Await(f, b.UserID()+" is free in a world", func() bool { self := b.view.Self(); return self != nil && !self.Busy() })
}

func worldNear(a, b world.Point) bool { return math.Hypot(a.X-b.X, a.Y-b.Y) < 0.05 }

// walk returns when the server has the player at p.
func (f *worldFleet) walk(t *worldTown, b *worldBot, p world.Point) {
	f.Helper()
	f.free(b)
	if err := b.view.WalkTo(p); err != nil {
		f.Fatal(err)
	}
	clustertest.Await(f, b.UserID()+" arrives", func() (there bool) {
		f.do(t, func() { pose := t.hero(b.UserID()).Pose(); there = worldNear(pose.Point, p) && !pose.Moving })
		return there
	})
}

// fight sets players on the wolf. The channel gets what Done does.
func (f *worldFleet) fight(t *worldTown, users ...string) (*battle.Match, chan battle.Outcome) {
	f.Helper()
	started, done := make(chan *battle.Match, 1), make(chan battle.Outcome, 2)
	f.do(t, func() {
		entities := []*worldEntity{t.wolf}
		for _, user := range users {
			entities = append(entities, t.hero(user))
		}
		err := t.Battle(t.fights, world.Encounter[worldState]{
			Entities: entities, Setup: func(world.Arena) []byte { return sumgame.Data(0, 0) }, Started: func(m *battle.Match) { started <- m },
			Done: func(o battle.Outcome, err error) {
				if done <- o; err != nil {
					f.Error(err)
				}
			},
		})
		if err != nil {
			f.Error(err)
		}
	})
	return battleNext(f.T, "the match", started), done
}

var worldToTown = client.JoinOptions{Kind: "town"}

func TestWorldToABattleOnAnotherNodeAndBackThroughALostGateway(t *testing.T) {
	f := worldStartFleet(t)
	doomed, spare, _ := f.gateway(worldConfig{}), f.gateway(worldConfig{}), f.node(cluster.Game, "town", worldConfig{})
	var target atomic.Pointer[string]
	target.Store(&doomed.Addr)
	bob := f.enter(spare.Addr, "bob", worldToTown)
	f.dial = func(ctx context.Context, network, addr string) (net.Conn, error) {
		if network == "udp" { // which the balancer does not carry
			addr = *target.Load()
		}
		return new(net.Dialer).DialContext(ctx, network, addr)
	}
	ann := f.enter(battleBalancer(t, &target), "ann", worldToTown)
	town, arena := battleNext(t, "the town", f.opened), f.plain(cluster.Game)
	clustertest.Await(t, "the lanes are in use", func() bool { return ann.Quality().Lane && bob.Quality().Lane })

	seat, spot := ann.view.Seat(), world.Point{X: 7.5, Y: 6.5}
	for _, kill := range []bool{false, true} {
		f.walk(town, ann, spot)
		m, done := f.fight(town, "ann", "bob")
		if !kill && arena.kind.Match(m.ID()) == nil {
			t.Error("the match is not on the idle node")
		}
		if f.playing(ann.battleBot, bob.battleBot); kill {
			target.Store(&spare.Addr)
			doomed.Kill()
			clustertest.Await(t, "ann is at the other gateway", func() bool { return spare.Server.Session("ann") != nil && ann.Quality().Lane })
		}
		o := f.finish(m, ann.battleBot, bob.battleBot)
		if told := battleNext(t, "Done", done); told.Hash != o.Hash || o.Basis < battle.Unanimous || o.Players[0] != (battle.Player{UserID: "ann"}) {
			t.Errorf("the world was told %+v of %+v", told, o)
		}
		f.free(ann)
		if at := ann.view.Self().Pose(time.Now()).Point; !worldNear(at, spot) || ann.view.Seat() != seat {
			t.Errorf("ann came back to %v, or to another seat", at)
		}
		spot.Y++
	}
	f.walk(town, ann, spot)
}

func TestWorldFreesThoseWhoseBattlesNodeDiesAndItsOwnLossIsTold(t *testing.T) {
	f := worldStartFleet(t)
	gateway, home := f.gateway(worldConfig{}), f.node(cluster.Game, "town", worldConfig{})
	ann := f.enter(gateway.Addr, "ann", worldToTown)
	town, arena := battleNext(t, "the town", f.opened), f.plain(cluster.Game)
	_, done := f.fight(town, "ann")
	f.playing(ann.battleBot)
	arena.Kill()
	if o := battleNext(t, "Done", done); o.Ending != battle.Shutdown || !o.Provisional {
		t.Errorf("the outcome is %+v", o)
	}
	f.walk(town, ann, world.Point{X: 6.5, Y: 5.5})

	f.live = f.live[:2]
	f.node(cluster.Game, "town", worldConfig{})
	home.Kill()
	if reason := battleNext(t, "the seat's end", ann.left); !errors.Is(reason, wire.ErrRoomLost) {
		t.Errorf("the seat ended with %v", reason)
	}
	clustertest.Await(t, "the client is in no world", func() bool { return ann.view.Self() == nil })
	clustertest.Await(t, "ann joins another", func() bool { _, err := ann.Join(t.Context(), worldToTown); return err == nil })
	f.walk(battleNext(t, "the new town", f.opened), ann, world.Point{X: 6.5, Y: 5.5})
}

func TestWorldOfADrainingNodeMovesAfterItsBattle(t *testing.T) {
	f := worldStartFleet(t)
	gateway, home := f.gateway(worldConfig{}), f.node(cluster.Game, "town", worldConfig{})
	ann := f.enter(gateway.Addr, "ann", worldToTown)
	town, spot := battleNext(t, "the town", f.opened), world.Point{X: 7.5, Y: 6.5}
	f.walk(town, ann, spot)
	f.do(town, func() {
		town.hero("ann").Edit().Round = 7
		if err := town.SetBlocked(true, worldDoor); err != nil {
			t.Error(err)
		}
	})
	id, seat := ann.view.Self().ID(), ann.view.Seat()
	m, done := f.fight(town, "ann")
	f.node(cluster.Game, "town", worldConfig{})
	drained := make(chan error, 1)
	go func() { drained <- home.Drain() }()
	battleNext(t, "the drain's start", inside.ServerOf(home.Server).Leaving().Done())
	f.finish(m, ann.battleBot)
	if o, reason := battleNext(t, "Done", done), battleNext(t, "the seat's end", ann.left); o.Ending != battle.Finished || !errors.Is(reason, wire.ErrMoved) {
		t.Errorf("the battle was %v, and the seat ended with %v", o.Ending, reason)
	}
	if err := battleNext(t, "the drain", drained); err != nil {
		t.Error(err)
	}
	clustertest.Await(t, "ann has a new seat", func() bool { now := ann.view.Seat(); return now != nil && now != seat })
	self := ann.view.Self()
	if s := self.State(); self.ID() != id || s.Round != 7 || len(s.Hand) != 1 || !worldNear(self.Pose(time.Now()).Point, spot) || ann.view.Map().Open(worldDoor) {
		t.Errorf("ann is the entity %d with %v at %v; or the door is open", self.ID(), s, self.Pose(time.Now()))
	}
	town = battleNext(t, "the moved town", f.opened)
	f.walk(town, ann, worldStart)
	if seen := ann.view.Entities(); len(seen) != 2 || town.Room().ID() != seat.RoomID() {
		t.Errorf("the town %s has %d entities", town.Room().ID(), len(seen))
	}
}

func TestWorldWithHooksMovesWithItsMonstersAndItsOwnState(t *testing.T) {
	f, rejoined, arrived := worldStartFleet(t), make(chan world.Point, 2), make(chan uint64, 8)
	c := worldConfig{
		OwnerOnly: []string{"hand"},
		Save:      func(t *worldTown) ([]byte, error) { return strconv.AppendUint(nil, t.wolf.ID(), 10), nil },
		Restore: func(t *worldTown, saved []byte) error {
			id, err := strconv.ParseUint(string(saved), 10, 64)
			t.wolf = t.Entity(id)
			f.opened <- t
			return err
		},
		Rejoin: func(_ *worldTown, e *worldEntity) error { rejoined <- e.Pose().Point; return nil },
		Arrive: func(_ *worldTown, e *worldEntity) { arrived <- e.ID() },
	}
	gateway, home := f.gateway(c), f.node(cluster.Game, "town", c)
	ann := f.enter(gateway.Addr, "ann", worldToTown)
	town, goal := battleNext(t, "the town", f.opened), world.Point{X: 11.5, Y: 7.5}
	var wolf, last uint64
	f.do(town, func() {
		cub, _ := town.Spawn(worldDen, nil)
		cub.Remove()
		wolf, last = town.wolf.ID(), cub.ID()
		town.wolf.Edit().Hand = []string{"bone"}
		town.wolf.SetOwner(town.hero("ann"))
		town.wolf.SetSpeed(0) // so that it is on its way however long the move takes
		town.wolf.Walk(world.Point{X: 11.5, Y: 5.5}, goal)
		town.hero("ann").Teleport(goal)
		town.hero("ann").Stun(time.Hour)
	})
	f.node(cluster.Game, "town", c)
	if err := home.Drain(); err != nil {
		t.Error(err)
	}
	town = battleNext(t, "the moved town", f.opened)
	if at := battleNext(t, "Rejoin", rejoined); !worldNear(at, goal) {
		t.Errorf("Rejoin found the player at %v", at)
	}
	f.do(town, func() {
		cub, _ := town.Spawn(worldDen, nil)
		if cub.ID() <= last || !town.hero("ann").Stunned() || !worldNear(town.wolf.Pose().Point, worldDen) {
			t.Errorf("a new entity has the id %d; or the stun is over, or the wolf has moved", cub.ID())
		}
		cub.Remove()
		town.wolf.SetSpeed(20)
	})
	if id := battleNext(t, "the wolf's arrival", arrived); id != wolf {
		t.Errorf("the entity %d arrived", id)
	}
	clustertest.Await(t, "ann sees her own wolf, and no other", func() bool {
		e := ann.view.Entity(wolf)
		return e != nil && len(e.State().Hand) == 1 && worldNear(e.Pose(time.Now()).Point, goal) && len(ann.view.Entities()) == 2
	})
}

func TestWorldThatIsFullOpensACopyForAWholeParty(t *testing.T) {
	f, small := worldStartFleet(t), worldConfig{Capacity: 2}
	gateway := f.gateway(worldConfig{})
	f.withCaves(cluster.Game, worldConfig{}, small)
	f.node(cluster.Game, "cave", small)
	ann, bob := f.enter(gateway.Addr, "ann", worldToTown), f.enter(gateway.Addr, "bob", worldToTown)
	cid := f.enter(gateway.Addr, "cid", worldToTown)
	town, done := battleNext(t, "the town", f.opened), make(chan error, 1)
	in := func(b *worldBot) (id string) {
		clustertest.Await(t, b.UserID()+" is in a cave", func() bool {
			seat := b.view.Seat()
			if seat != nil && seat.Kind() == "cave" {
				id = seat.RoomID()
			}
			return id != ""
		})
		if reason := battleNext(t, "the old seat's end", b.left); !errors.Is(reason, wire.ErrTravelled) {
			t.Errorf("the old seat ended with %v", reason)
		}
		return id
	}
	f.do(town, func() { town.hero("cid").Travel(evenstep.JoinOptions{Kind: "cave"}, func(err error) { done <- err }) })
	if err := battleNext(t, "the journey", done); err != nil {
		t.Fatal(err)
	}
	first := in(cid)
	f.do(town, func() {
		town.TravelTogether([]*worldEntity{town.hero("ann"), town.hero("bob")}, evenstep.JoinOptions{Kind: "cave"}, func(err error) { done <- err })
	})
	if err := battleNext(t, "the party's journey", done); err != nil {
		t.Fatal(err)
	}
	if anns, bobs := in(ann), in(bob); anns != bobs || anns == first {
		t.Errorf("the party is in %s and %s, and the first cave is %s", anns, bobs, first)
	}
	original, second := battleNext(t, "the cave", f.opened), battleNext(t, "its copy", f.opened)
	if f.walk(second, bob, world.Point{X: 6.5, Y: 5.5}); second.Room().Number() <= original.Room().Number() {
		t.Errorf("the copy of %d has the number %d", original.Room().Number(), second.Room().Number())
	}
}
