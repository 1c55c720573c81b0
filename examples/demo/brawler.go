package demo

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/evenstep/evenstep/client"
	clientbattle "github.com/evenstep/evenstep/client/battle"
	clientworld "github.com/evenstep/evenstep/client/world"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/examples/demo/fight/bot"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/world"
)

const (
	// brawlers is one more than the fights of residents alone can hold, so that
	// one is free to greet a visitor.
	brawlers     = maxBotHunts + 2*maxBotDuels + 1
	huntingRange = 24 // cells from home
	chaseFor     = 15 * time.Second
	// lookRound is how long a visitor is left in peace.
	lookRound = 12 * time.Second
)

type (
	sighted   = clientworld.Entity[*pb.Being]
	fightSeat = clientbattle.Match[fight.Arena, fight.Input]
)

// A brawler is a bot's part in fights. The zero value hears of none.
type brawler struct {
	matches    chan *fightSeat
	challenges chan uint64

	world    *clientworld.World[*pb.Being]
	rested   time.Time            // when the next hunt begins
	duel     bool                 // whether that is for a hero
	newcomer map[uint64]time.Time // when each was first seen
}

// offer does not block the client's callbacks. What a bot misses times out.
func offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}

func (b *brawler) listen(me *evensteptest.Bot, w *clientworld.World[*pb.Being]) {
	b.matches, b.challenges, b.world, b.rested = make(chan *fightSeat, 4), make(chan uint64, 4), w, time.Now()
	// The first goes for a monster at once, and the others let it get away.
	if b.duel = me.Index > 0; b.duel {
		b.rested = b.rested.Add(between(3*time.Second, 5*time.Second))
	}
	clientbattle.Listen(me.Client, fight.Game, clientbattle.Options{}, func(match *fightSeat, err error) {
		if err == nil {
			offer(b.matches, match)
		}
	})
	client.On(me.Client, func(c *pb.FightChallenged, _ *client.Seat) { offer(b.challenges, c.Challenge) })
}

func (b *brawler) accept(ctx context.Context, challenge uint64) {
	if seat := b.world.Seat(); seat != nil {
		_, _ = client.Call(ctx, seat, &pb.FightAnswerReq{Challenge: challenge, Accept: true}) // it may have been withdrawn
	}
	b.rest()
}

func (b *brawler) fight(ctx context.Context, match *fightSeat) {
	playWithBrain(ctx, match)
	b.rest()
}

func playWithBrain(ctx context.Context, match *fightSeat) {
	brain := bot.New(rand.Uint64())
	match.Poll = func(_ uint64, arena *fight.Arena) fight.Input {
		held, command := brain.Play(arena, match.Place())
		if command != fight.DoNothing {
			_, _ = match.Command(command) // like a press of a key, it may come to nothing
		}
		return held
	}
	_, _ = match.Play(ctx, nil) // the town tells the result
}

func (b *brawler) rest() {
	b.rested, b.duel = time.Now().Add(between(4*time.Second, 12*time.Second)), rand.N(3) > 0
}

// hunt takes a step towards a fight, and reports whether the bot should stay at it.
func (b *brawler) hunt(ctx context.Context, seat *client.Seat, self *sighted, home world.Point) bool {
	now := time.Now()
	if now.Sub(b.rested) > chaseFor {
		b.rest()
	}
	target := b.choose(self, home, now)
	if target == nil {
		return false
	}
	if at := target.Pose(now).Point; apart(at, self.Pose(now).Point) > attackReach-1 {
		return b.world.WalkTo(at) == nil
	}
	b.rest()
	if _, err := client.Call(ctx, seat, &pb.FightStartReq{Target: target.ID()}); err != nil {
		return false // someone else was quicker
	}
	_ = b.world.Stop() // it fails if the fight has begun
	if hero := target.State(); hero.Role == pb.Role_ROLE_PERSON {
		_ = seat.Send(&pb.ChatSay{Text: "Welcome, " + hero.Name + "! Care for a friendly duel? No is fine too."})
		b.await(ctx)
	}
	return true
}

// await stands by while a person makes up their mind.
func (b *brawler) await(ctx context.Context) {
	select {
	case match := <-b.matches:
		b.fight(ctx, match)
	case id := <-b.challenges:
		b.accept(ctx, id)
	case <-time.After(challengeFor):
		b.rest()
	case <-ctx.Done():
	}
}

// choose returns a visitor to greet, or else the nearest that the bot is in the mood for.
func (b *brawler) choose(self *sighted, home world.Point, now time.Time) (best *sighted) {
	here, nearest := self.Pose(now).Point, 2.0*huntingRange
	known := b.newcomer
	b.newcomer = make(map[uint64]time.Time)
	for _, e := range b.world.Entities() {
		being, at := e.State(), e.Pose(now).Point
		if e == self || e.Busy() || e.Distant() || being.Away || apart(at, home) > huntingRange {
			continue
		}
		distance := apart(at, here)
		if being.Newcomer && self.State().Role == pb.Role_ROLE_RESIDENT {
			since, seen := known[e.ID()]
			if !seen {
				since = now
			}
			if b.newcomer[e.ID()] = since; now.Sub(since) < lookRound {
				continue
			}
			distance = 0
		} else if now.Before(b.rested) || b.duel && !being.Brawler || !b.duel && being.Kind == pb.Kind_KIND_HERO {
			continue
		}
		if distance < nearest {
			best, nearest = e, distance
		}
	}
	return best
}
