package demo

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/evenstep/evenstep/client"
	clientworld "github.com/evenstep/evenstep/client/world"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/world"
)

const (
	stride = 10 // cells: the most that one walk goes along each axis
	leash  = 9  // cells from home, beyond which a bot turns back
)

var whims = []pb.Skill{pb.Skill_SKILL_SPRINT, pb.Skill_SKILL_SPRINT, pb.Skill_SKILL_FIREWORK}

// Stroll is a bot that keeps people company: it lingers wherever it arrives. It
// knows the land, which on a large map saves hundreds of downloads. It accepts
// any challenge, and the first few bots of a run look for fights.
func (l *Land) Stroll(ctx context.Context, bot *evensteptest.Bot) error {
	join := &pb.TownJoin{Role: pb.Role_ROLE_RESIDENT, Brawler: bot.Index < brawlers}
	return play(ctx, bot, join, []*grid.Map{&l.cells}, func(seat *client.Seat, walk time.Duration) time.Duration {
		if n := rand.N(60); n < len(whims) {
			_, _ = client.Call(ctx, seat, &pb.TownSkillReq{Skill: whims[n]}) // it may not be ready, which costs nothing
		}
		return walk + between(time.Second/2, 6*time.Second)
	})
}

// Hurry is a bot for load tests: it sets off somewhere new every 2 seconds on
// average, whether it has arrived or not. A move has no response, so it measures
// a request that follows each to the world's loop.
func Hurry(ctx context.Context, bot *evensteptest.Bot) error {
	return hurry(ctx, bot, false)
}

// HurryAndFight is [Hurry], except that every tenth bot of a run also looks for fights.
func HurryAndFight(ctx context.Context, bot *evensteptest.Bot) error {
	return hurry(ctx, bot, bot.Index%10 == 0)
}

func hurry(ctx context.Context, bot *evensteptest.Bot, fights bool) error {
	return play(ctx, bot, &pb.TownJoin{Role: pb.Role_ROLE_TESTER, Brawler: fights}, nil, func(seat *client.Seat, _ time.Duration) time.Duration {
		bot.Measure(func(ctx context.Context) error {
			_, err := client.Call(ctx, seat, &pb.TownCountReq{})
			return err
		})
		return between(time.Second, 3*time.Second)
	})
}

// play calls underway as each walk begins, and waits as long as that says.
func play(
	ctx context.Context, bot *evensteptest.Bot, join *pb.TownJoin, maps []*grid.Map, underway func(*client.Seat, time.Duration) time.Duration,
) error {
	talk := listen(bot.Client)
	placed := make(chan struct{}, 1)
	w := clientworld.Watch(bot.Client, clientworld.Options[*pb.Being]{Maps: maps, OnWorld: func(*client.Seat) { offer(placed, struct{}{}) }})
	var fists brawler
	if join.Brawler || join.Role == pb.Role_ROLE_RESIDENT {
		fists.listen(bot, w)
	}
	var home *world.Point
	lodger := Lodger{Client: bot.Client, Args: join}
	for ctx.Err() == nil {
		if joined, err := lodger.Stay(ctx); err != nil {
			return err
		} else if joined {
			home = nil
		}
		pause := time.Second
		if seat, self, cells := w.Seat(), w.Self(), w.Map(); seat != nil && self != nil && cells != nil {
			from := self.Pose(time.Now()).Point
			if home == nil {
				home = &from
			}
			if !join.Brawler || !fists.hunt(ctx, seat, self, *home) {
				to := nextGoal(cells, from, *home)
				_ = w.WalkTo(to) // the gate may have shut meanwhile
				pause = underway(seat, walkTime(from, to, walkSpeed))
				if text := talk.next(); text != "" {
					_ = seat.Send(&pb.ChatSay{Text: text}) // the runner has counted whatever makes this fail
				}
			}
		}
		select {
		case <-ctx.Done():
		case <-placed:
		case id := <-fists.challenges:
			fists.accept(ctx, id)
		case match := <-fists.matches:
			fists.fight(ctx, match)
		case <-time.After(pause):
		}
	}
	return nil
}

// nextGoal picks any place nearby or, far from home, the most homeward of a few.
func nextGoal(cells *grid.Map, from, home world.Point) world.Point {
	choices := around(cells, cellOf(from), stride)
	goal := somewhereIn(choices[rand.N(len(choices))])
	for try := 0; try < 6 && apart(goal, home) > leash; try++ {
		if other := somewhereIn(choices[rand.N(len(choices))]); apart(other, home) < apart(goal, home) {
			goal = other
		}
	}
	return goal
}
