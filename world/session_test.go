package world_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	clientworld "github.com/evenstep/evenstep/client/world"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/wire"
	"github.com/evenstep/evenstep/world"
)

// arrive is join with a client's settings. A user who has a seat finds it.
func (r *rig) arrive(config client.Config, c watch) *player {
	r.Helper()
	p := &player{rig: r}
	p.Client = r.net.Connect(evensteptest.ClientOptions{Config: config, Link: slow, Subscribe: func(cl *client.Client) { p.World = clientworld.Watch(cl, c) }})
	_, err := p.Join(r.Context(), client.JoinOptions{RoomID: "first"})
	r.ok(err)
	r.await("the player is in the world", func() bool { return p.Self() != nil })
	r.do(func(t *town) { p.entity = t.Entity(p.Self().ID()) })
	return p
}

func narrate(events *diary[string]) watch {
	return watch{
		OnWorld: func(seat *client.Seat) { events.add(seat.RoomID()) },
		OnEnter: func(*seen) { events.add("enter") },
		OnLeave: func(*seen) { events.add("leave") },
	}
}

func TestANewLoginTakesOverAWalkingBody(t *testing.T) {
	play(t, config{}, func(r *rig) {
		credentials := new(diary[string])
		r.spawn(xy(12, 12), nil)
		old := r.arrive(client.Config{OnCredential: credentials.add}, watch{})
		r.ok(old.WalkTo(xy(35.5, 10.5)))
		time.Sleep(500 * ms)
		old.Link.Silence(netsim.Both)
		p := r.arrive(client.Config{Token: credentials.take()[0]}, watch{})
		time.Sleep(500 * ms)
		if p.entity != old.entity || len(p.Entities()) != 2 || !p.Self().Pose(time.Now()).Moving {
			t.Fatal("the new login must find the same body, on its way, and all that is in view")
		}
		r.ok(p.WalkTo(xy(20, 20)))
		p.restsAt(xy(20, 20), 0)
	})
}

func TestAResyncStartsTheViewAfresh(t *testing.T) {
	play(t, config{}, func(r *rig) {
		events, e := new(diary[string]), r.spawn(xy(12, 12), nil)
		p := r.arrive(client.Config{}, narrate(events))
		time.Sleep(time.Second)
		events.take()
		p.Link.Silence(netsim.Both)
		p.Link.Cut()
		r.shut(true)
		r.do(func(*town) {
			e.Edit().Round = 3
			noise := make([]byte, 200<<10)
			_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
			for range 10 {
				_ = p.entity.Member().Send(&testpb.Note{Padding: noise}) // more than a session holds
			}
		})
		time.Sleep(5 * time.Second)
		p.Link.Restore()
		time.Sleep(20 * time.Second)
		expect(r, "events", events.take(), "leave", "leave", "first", "enter", "enter")
		if p.Entity(e.ID()).State().Round != 3 || p.Map().Open(gap) {
			t.Error("what happened meanwhile is missing")
		}
		r.ok(p.WalkTo(xy(20, 20)))
		p.restsAt(xy(20, 20), 0)
	})
}

func TestTravelMovesAPlayerOnOneSession(t *testing.T) {
	play(t, config{}, func(r *rig) {
		_, err := r.kind.Create(r.Context(), evenstep.RoomOptions{ID: "second", Permanent: true})
		r.ok(err)
		events, outcomes := new(diary[string]), new(diary[error])
		p := r.arrive(client.Config{}, narrate(events))
		viewer, _ := r.walker(slow)
		events.take()

		r.do(func(*town) {
			p.entity.Stun(time.Minute)
			p.entity.Travel(evenstep.JoinOptions{RoomID: "nowhere"}, outcomes.add)
			p.entity.Travel(evenstep.JoinOptions{RoomID: "second"}, outcomes.add)
		})
		time.Sleep(time.Second)
		if got := outcomes.take(); len(got) != 2 || slices.Contains(got, nil) || !errors.Is(errors.Join(got...), wire.ErrBusy) {
			t.Errorf("to nowhere, and while busy: %v", got)
		}
		r.do(func(*town) {
			if p.entity.Busy() || !p.entity.Stunned() {
				t.Error("a journey that fails must leave the player as it was, stun and all")
			}
			p.entity.Travel(evenstep.JoinOptions{RoomID: "second"}, outcomes.add)
		})
		time.Sleep(2 * time.Second)
		expect(r, "outcomes", outcomes.take(), nil)
		expect(r, "events", events.take(), "leave", "leave", "second", "enter")
		if len(viewer.Entities()) != 1 || len(p.Seats()) != 1 || r.metric("entities") != 2 {
			t.Error("the player is still in the first world")
		}
		r.ok(p.WalkTo(xy(12, 12)))
		time.Sleep(time.Second)
		r.near("in the second world", p.shown(), xy(12, 12), 0)

		r.ok(p.Seat().Leave(context.Background()))
		time.Sleep(time.Second)
		if err := p.Stop(); err != clientworld.ErrNoWorld || p.Self() != nil {
			t.Errorf("after leaving: %v", err)
		}
	})
}

// A shore is land west of x=20, without a grid.
type shore struct{}

func (shore) Clear(a, b fixed.Vec2) bool { return max(a.X, b.X).Float64() < 20 }

func (s shore) Route(dst []fixed.Vec2, from, to fixed.Vec2) ([]fixed.Vec2, bool) {
	return append(dst, from, to), s.Clear(from, to)
}

func TestAWorldMayHaveANavigatorOfItsOwn(t *testing.T) {
	play(t, config{Navigator: func() grid.Navigator { return shore{} }}, func(r *rig) {
		p := r.join(slow, watch{Navigator: func(*client.Seat) grid.Navigator { return shore{} }})
		if err := p.WalkTo(xy(25, 0)); err != clientworld.ErrNoWay || p.Map() != nil {
			t.Errorf("into the sea: %v", err)
		}
		r.ok(p.WalkTo(xy(-10, -10)))
		p.restsAt(xy(-10, -10), 0)

		failures := new(diary[error])
		lost := r.net.Connect(evensteptest.ClientOptions{Subscribe: func(c *client.Client) { clientworld.Watch(c, watch{OnError: failures.add}) }})
		_, err := lost.Join(r.Context(), client.JoinOptions{RoomID: "first"})
		r.ok(err)
		time.Sleep(time.Second)
		if got := failures.take(); len(got) != 1 || !strings.Contains(got[0].Error(), "Navigator") {
			t.Errorf("a client without one was told %v", got)
		}
	})
}

func TestAMapIsDownloadedThroughACutUnlessItIsShipped(t *testing.T) {
	m, _ := grid.New(512, 400)
	random := rand.New(rand.NewPCG(3, 3))
	for i := range int32(512 * 400) {
		m.SetBlocked(grid.Cell{X: i % 512, Y: i / 512}, random.IntN(3) == 0)
	}
	play(t, config{Map: &m}, func(r *rig) {
		shipped := r.join(slow, watch{Maps: []*grid.Map{field(), &m}})
		if bytes := shipped.Link.Stats().Down.StreamBytes; bytes > 2000 {
			t.Errorf("a client that has the map got %d bytes", bytes)
		}
		var w *clientworld.World[state]
		c := r.net.Connect(evensteptest.ClientOptions{Link: lossy, Subscribe: func(c *client.Client) { w = clientworld.Watch(c, watch{}) }})
		c.Link.CutAfter(netsim.Down, 20_000)
		_, err := c.Join(r.Context(), client.JoinOptions{RoomID: "first"})
		r.ok(err)
		door, open := grid.Cell{X: 300, Y: 300}, m.Open(grid.Cell{X: 300, Y: 300})
		r.do(func(t *town) { _ = t.SetBlocked(open, door) })
		r.await("the map is there", func() bool { return w.Map() != nil })
		for i := range int32(512 * 400) {
			if cell := (grid.Cell{X: i % 512, Y: i / 512}); (w.Map().Open(cell) == m.Open(cell)) == (cell == door) {
				t.Fatalf("%v is wrong", cell)
			}
		}
	})
}

func TestAWebSocketWithoutALaneIsEnough(t *testing.T) {
	play(t, config{}, func(r *rig) {
		browser := client.Config{URL: "ws://game.test", NoLane: true}
		p, viewer := r.arrive(browser, watch{}), r.arrive(browser, watch{})
		r.ok(p.Steer(0, 1))
		time.Sleep(time.Second)
		r.ok(p.WalkTo(xy(20, 20)))
		p.restsAt(xy(20, 20), 0)
		r.near("the viewer's", viewer.Entity(p.Self().ID()).Pose(time.Now()).Point, xy(20, 20), 0)
		if p.Link.Stats().Up.Sent.Datagrams > 0 {
			t.Error("there was a lane")
		}
	})
}

func TestAMistakeInConfigIsNamed(t *testing.T) {
	m, solid := field(), new(grid.Map)
	*solid, _ = grid.New(1, 1)
	solid.SetBlocked(grid.Cell{}, true)
	tiers := func(tiers ...world.Tier) config { return config{Map: m, Interest: world.Interest{Tiers: tiers}} }
	for want, c := range map[string]config{
		"either Map or Navigator": {},
		"no cells":                {Map: new(grid.Map)},
		"no open cell":            {Map: solid},
		"TickRate":                {Map: m, TickRate: 121},
		"Window":                  {Map: m, Movement: world.Movement{Window: -time.Second}},
		"Speed":                   {Map: m, Movement: world.Movement{Speed: math.NaN()}},
		"64th":                    {Map: m, Movement: world.Movement{Speed: 0.001}},
		"Hysteresis":              {Map: m, Interest: world.Interest{Hysteresis: 2}},
		"limits":                  {Map: m, Interest: world.Interest{BytesPerSecond: -1}},
		"first needs a Rate":      tiers(world.Tier{Radius: 5}),
		"Tiers[1]":                tiers(world.Tier{Radius: 5, Rate: 1}, world.Tier{Radius: 5, Rate: 1}),
		`"Hand"`:                  {Map: m, OwnerOnly: []string{"Hand"}},
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) || !strings.Contains(got, `"town"`) {
					t.Errorf("want a panic about %s, got %s", want, got)
				}
			}()
			world.Define(evenstep.NewServer(evenstep.Config{}), "town", c)
		}()
	}
}
