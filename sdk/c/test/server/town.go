package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/client"
	clientbattle "github.com/evenstep/evenstep/client/battle"
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/examples/demo/fight/bot"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/wire"
	"github.com/evenstep/evenstep/world"
)

type (
	name   = *wrapperspb.StringValue
	walker = world.Entity[name]
	town   struct{ world.World[name] }
)

var errTooFar = wire.NewError(3, wire.Logic, 2, "fight.too_far")

// defineTown makes a world that a wall at x = 10 parts, but for a door at y = 4.
// The first to join stands behind it. A challenge, as in the demo, starts a
// fight that the user "ann" is in too; one without a target watches the newest.
func defineTown(srv *evenstep.Server, module []byte) error {
	cells, err := grid.New(20, 12)
	for y := range int32(12) {
		cells.SetBlocked(grid.Cell{X: 10, Y: y}, y != 4)
	}
	fights := battle.Host(srv, fight.Game, battle.Config{Module: module, LoadTimeout: time.Minute})
	var newest atomic.Pointer[battle.Match]
	var joined atomic.Int32
	towns := world.Define(srv, "town", world.Config[town, name]{
		// A busy test machine must not pass for a stall.
		Map: &cells, Movement: world.Movement{Speed: 8, Window: 10 * time.Second},
		Join: func(_ *town, e *walker) error {
			at, called := world.Point{X: 6.5, Y: 6.5}, "guest"
			if joined.Add(1) == 1 {
				at.X, called = 14.5, "rival"
			}
			e.Edit().Value = called
			e.Teleport(at)
			return nil
		},
	})
	evenstep.OnCall(towns, func(t *town, m *evenstep.Member, req *startReq) (*startRsp, error) {
		var target wrapperspb.UInt64Value
		if err := proto.Unmarshal(req.Data, &target); err != nil {
			return nil, err
		}
		user, self, other := m.UserID(), t.Player(m), t.Entity(target.Value)
		work := func(ctx context.Context) error { return newest.Load().Watch(ctx, user) }
		switch {
		case target.Value == 0 && newest.Load() != nil:
		case other == nil || self.Distance(other) > 3:
			return nil, errTooFar
		case self.State().GetValue() == "fighter":
			return &startRsp{}, nil
		default:
			self.Edit().Value = "fighter"
			setup := fight.Setup{
				Players:   []fight.Player{{At: grid.Cell{X: 13, Y: 6}}, {At: grid.Cell{X: 15, Y: 6}, Team: 1}, {At: grid.Cell{X: 18, Y: 1}}},
				TimeLimit: 7 * fight.TickRate, Sparring: true,
			}
			setup.Ground, setup.Origin = fight.Window(&cells, setup.Players[0].At)
			options := battle.Options{Roster: []string{user, other.Member().UserID(), "ann"}, Data: setup.Encode()}
			work = func(ctx context.Context) error {
				match, err := fights.Start(ctx, options)
				newest.Store(match)
				return err
			}
		}
		m.Room().Go(work, func(err error) {
			if err != nil {
				log.Print(err)
			}
		})
		return &startRsp{}, nil
	})
	return err
}

// startRival seats a Go client in the town, who plays every fight that comes.
func startRival(ctx context.Context, address string) error {
	c := client.New(client.Config{URL: address})
	clientbattle.Listen(c, fight.Game, clientbattle.Options{}, func(m *clientbattle.Match[fight.Arena, fight.Input], err error) {
		if err != nil {
			log.Fatal(err)
		}
		brain := bot.New(1)
		m.Poll = func(_ uint64, arena *fight.Arena) fight.Input {
			held, command := brain.Play(arena, m.Place())
			if command != fight.DoNothing {
				_, _ = m.Command(command) // refused once the match has ended
			}
			return held
		}
		go func() {
			if _, err := m.Play(ctx, nil); err != nil {
				log.Fatal(err)
			}
			fmt.Printf("hash %016x after %d ticks\n", m.Stats().Hash, m.Stats().HashTicks)
		}()
	})
	err := c.Connect(ctx)
	_, joinErr := c.Join(ctx, client.JoinOptions{Kind: "town"})
	return errors.Join(err, joinErr)
}
