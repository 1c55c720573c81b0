package world_test

import (
	"log/slog"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	clientworld "github.com/evenstep/evenstep/client/world"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/world"
)

type (
	state  = *testpb.TableView
	entity = world.Entity[state]
	config = world.Config[town, state]
	point  = world.Point
)

type town struct {
	world.World[state]
	signals []world.Signal
}

// A rig is a server with one kind of world, "town".
type rig struct {
	*testing.T
	srv  *evenstep.Server
	net  *evensteptest.Server
	kind evenstep.RoomKind[town]
	town *town // the first
}

// field returns an open map with a wall down x=40, which has a gap at y=10.
func field() *grid.Map {
	m, _ := grid.New(200, 60)
	for y := range int32(60) {
		m.SetBlocked(grid.Cell{X: 40, Y: y}, y != 10)
	}
	return &m
}

var gap = grid.Cell{X: 40, Y: 10}

// play runs a test in a town on virtual time. Players start at (10.5, 10.5).
func play(t *testing.T, c config, test func(*rig)) { playWith(t, evenstep.Config{}, c, test) }

func playWith(t *testing.T, server evenstep.Config, c config, test func(*rig)) {
	server.Logger = slog.New(slog.DiscardHandler)
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, srv: evenstep.NewServer(server)}
		if c.Map == nil && c.Navigator == nil {
			c.Map = field()
		}
		if c.Join == nil {
			c.Join = func(_ *town, e *entity) error { e.Teleport(point{X: 10.5, Y: 10.5}); return nil }
		}
		c.Open = func(t *town) error {
			if r.town == nil {
				r.town = t
			}
			return nil
		}
		c.Refused = func(t *town, _ *entity, s world.Signal) { t.signals = append(t.signals, s) }
		r.kind = world.Define(r.srv, "town", c)
		r.net = evensteptest.Serve(t, r.srv)
		if _, err := r.kind.Create(t.Context(), evenstep.RoomOptions{ID: "first", Permanent: true}); err != nil {
			t.Fatal(err)
		}
		test(r)
	})
}

// do runs fn on the first town's loop.
func (r *rig) do(fn func(*town)) {
	done := make(chan struct{})
	inside.RoomOf(r.town.Room()).Post(func(any) { defer close(done); fn(r.town) })
	<-done
}

func (r *rig) signals() (all []world.Signal) {
	r.do(func(t *town) { all = append(all, t.signals...) })
	return all
}

type player struct {
	*clientworld.World[state]
	*evensteptest.Client
	rig    *rig
	entity *entity // the server's; use it in rig.do
}

// join returns a player who is in the town.
func (r *rig) join(link netsim.Profile, c clientworld.Options[state]) *player {
	r.Helper()
	p := &player{rig: r}
	if c.OnError == nil {
		c.OnError = func(err error) { r.Error(err) }
	}
	p.Client = r.net.Connect(evensteptest.ClientOptions{Link: link, Subscribe: func(cl *client.Client) { p.World = clientworld.Watch(cl, c) }})
	if _, err := p.Join(r.Context(), client.JoinOptions{RoomID: "first"}); err != nil {
		r.Fatal(err)
	}
	r.await("the player is in the world", func() bool { return p.Self() != nil })
	r.do(func(t *town) { p.entity = t.Entity(p.Self().ID()) })
	return p
}

func (r *rig) await(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("waited in vain until %s", what)
		}
	}
}

// shown is where the player draws itself, and truth where the server has it.
func (p *player) shown() point { return p.Self().Pose(time.Now()).Point }

func (p *player) truth() (at point) {
	p.rig.do(func(*town) { at = p.entity.Pose().Point })
	return at
}

func apart(a, b point) float64 { return math.Hypot(math.Hypot(a.X-b.X, a.Y-b.Y), a.Z-b.Z) }

func (r *rig) near(what string, got, want point, within float64) {
	r.Helper()
	if !(apart(got, want) <= within) {
		r.Errorf("%s is at %.3f, want %.3f within %v", what, got, want, within)
	}
}

var (
	slow  = netsim.Profile{RTT: 200 * time.Millisecond}
	lossy = netsim.Profile{RTT: 150 * time.Millisecond, Jitter: 100 * time.Millisecond, Loss: 0.1, Reorder: 0.05, Duplicate: 0.02}
)
