package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evenstep/evenstep/client"
	clientbattle "github.com/evenstep/evenstep/client/battle"
	clientworld "github.com/evenstep/evenstep/client/world"
	"github.com/evenstep/evenstep/examples/demo"
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/examples/demo/fight/bot"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/wire"
	"github.com/evenstep/evenstep/world"
)

// A fighter is a player who walks about a town and is seldom out of a fight.
type fighter struct {
	*player
	crowd *crowd
	hunts bool // the town's monsters, rather than take quick matches

	world    *clientworld.World[*pb.Being]
	fighting atomic.Int32
	matches  chan *clientbattle.Match[fight.Arena, fight.Input]
}

func (f *fighter) subscribe(c *client.Client) {
	f.matches = make(chan *clientbattle.Match[fight.Arena, fight.Input], 16)
	var last *client.Seat
	f.world = clientworld.Watch(c, clientworld.Options[*pb.Being]{OnWorld: func(seat *client.Seat) {
		if seat != nil && seat != last {
			last = seat
			seat.OnLeft(func(reason error) {
				if errors.Is(reason, wire.ErrMoved) {
					f.crowd.moves.Add(1)
				}
			})
		}
	}})
	clientbattle.Listen(c, fight.Game, clientbattle.Options{}, func(match *clientbattle.Match[fight.Arena, fight.Input], err error) {
		if err != nil {
			f.crowd.matches.begin(fmt.Sprint("unplayable ", rand.Uint64()))(err)
			return
		}
		f.matches <- match
	})
}

func (f *fighter) play(ctx context.Context) error {
	var playing sync.WaitGroup
	defer playing.Wait()
	c := f.Client
	lodger := demo.Lodger{Client: c, Args: &pb.TownJoin{Name: f.name, Role: pb.Role_ROLE_TESTER}}
	for tick := time.Tick(400 * time.Millisecond); ; {
		select {
		case <-f.crowd.resting.Done():
			_, _, err := insist(ctx, f.player, &pb.QuickCancelReq{})
			return err
		case <-c.Done():
			return fmt.Errorf("the client of %s closed: %w", f.name, c.Err())
		case match := <-f.matches:
			f.fighting.Add(1)
			end := f.crowd.matches.begin(match.Seat().RoomID())
			playing.Go(func() {
				defer f.fighting.Add(-1)
				end(playMatch(ctx, match))
			})
		case <-tick:
			if err := f.step(ctx, &lodger); err != nil {
				return fmt.Errorf("%s: %w", f.name, err)
			}
		}
	}
}

// step ignores refusals, since it comes round again.
func (f *fighter) step(ctx context.Context, lodger *demo.Lodger) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if _, err := lodger.Stay(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	seat, self, now := f.world.Seat(), f.world.Self(), time.Now()
	if seat == nil || self == nil {
		return nil
	}
	if _, err := client.Call(ctx, seat, &pb.TownCountReq{}); err == nil {
		f.inTown.set(now)
	}
	if f.fighting.Load() > 0 || len(f.matches) > 0 {
		return nil
	}
	here := self.Pose(now).Point
	goal, nearest := world.Point{X: here.X + rand.NormFloat64()*4, Y: here.Y + rand.NormFloat64()*4}, math.Inf(1)
	var prey uint64
	for _, e := range f.world.Entities() {
		at := e.Pose(now).Point
		if d := math.Hypot(at.X-here.X, at.Y-here.Y); f.hunts && d < nearest && !e.Busy() && !e.Distant() && e.State().Kind != pb.Kind_KIND_HERO {
			goal, nearest, prey = at, d, e.ID()
		}
	}
	_ = f.world.WalkTo(goal)
	if !f.hunts {
		_, _ = client.Call(ctx, lodger.Client, &pb.QuickEnterReq{Name: f.name, Role: pb.Role_ROLE_TESTER})
	} else if nearest < 5 {
		_, _ = client.Call(ctx, seat, &pb.FightStartReq{Target: prey})
	}
	return nil
}

// playMatch returns nil only if the match was played to its end.
func playMatch(ctx context.Context, match *clientbattle.Match[fight.Arena, fight.Input]) error {
	brain := bot.New(rand.Uint64())
	match.Poll = func(_ uint64, arena *fight.Arena) fight.Input {
		held, command := brain.Play(arena, match.Place())
		if command != fight.DoNothing {
			_, _ = match.Command(command)
		}
		return held
	}
	outcome, err := match.Play(ctx, nil)
	if err == nil && outcome.Ending != clientbattle.Finished {
		return fmt.Errorf("its ending was %v", outcome.Ending)
	}
	return err
}
