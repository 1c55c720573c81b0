// Package sandbox is the game that the console's tests operate: a world, a kind of
// battle, and players who misbehave in both.
package sandbox

import (
	"context"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/client"
	play "github.com/evenstep/evenstep/client/battle"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/internal/syspb"
	pb "github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/wire"
	"github.com/evenstep/evenstep/world"
)

// Auth takes a token for the user's id and name.
var Auth = evenstep.AuthFunc(func(_ context.Context, login evenstep.Login) (evenstep.Identity, error) {
	return evenstep.Identity{UserID: login.Token, Attrs: map[string]string{"name": "Sir " + login.Token}}, nil
})

// Announce is the game's hook for announcements.
func Announce(text string) wire.Message { return &pb.News{Padding: []byte(text)} }

// A Meadow has 16 by 8 cells and a sheep at (3, 4). Its map blocks the cell (1, 0),
// and it blocks (2, 0) itself. Its label is its id.
type Meadow struct{ world.World[*pb.TableView] }

// A Game is hosted.
type Game struct {
	Meadows evenstep.RoomKind[Meadow]
	Battles *battle.Kind
}

// Host defines the game. replays may be nil.
func Host(srv *evenstep.Server, replays replay.Store) Game {
	evenstep.Handle(srv, func(context.Context, *evenstep.Session, *pb.EchoReq) (*pb.EchoRsp, error) { return nil, nil })
	evenstep.AllowHTTP[pb.EchoReq](srv)
	cells, _ := grid.New(16, 8)
	cells.SetBlocked(grid.Cell{X: 1}, true)
	open := func(m *Meadow) error {
		m.Room().SetLabel(m.Room().ID())
		if _, err := m.Spawn(world.Point{X: 3, Y: 4}, nil); err != nil {
			return err
		}
		return m.SetBlocked(true, grid.Cell{X: 2})
	}
	return Game{
		world.Define(srv, "meadow", world.Config[Meadow, *pb.TableView]{Map: &cells, Open: open}),
		battle.Host(srv, sumgame.Game, battle.Config{Replays: replays, Trust: battle.Live, HashEvery: 5, LoadTimeout: time.Minute}),
	}
}

// Cheat sends a world what no honest client does. It may be lost on the way.
func Cheat(seat *client.Seat) error {
	return seat.Send(&syspb.WorldInput{Packed: []byte{0xFF, 0xFF, 0xFF}})
}

// Fight makes a client play each match that it is put in, with that build.
func Fight(ctx context.Context, build sim.Game[sumgame.State, sumgame.Input]) func(*client.Client) {
	return func(c *client.Client) {
		play.Listen(c, build, play.Options{}, func(m *play.Match[sumgame.State, sumgame.Input], err error) {
			if err == nil {
				go func() { _, _ = m.Play(ctx, func(*play.Frame[sumgame.State]) {}) }()
			}
		})
	}
}

// Duel starts a match of about a second.
func (g Game) Duel(ctx context.Context, users ...string) (*battle.Match, error) {
	return g.Battles.Start(ctx, battle.Options{Roster: users, Data: sumgame.Data(30, 0)})
}
