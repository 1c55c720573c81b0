package demo

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/examples/demo/pb"
)

// Stroll is a bot that keeps people company: it lingers wherever it arrives.
func Stroll(ctx context.Context, bot *evensteptest.Bot) error {
	return play(ctx, bot, func(walk time.Duration) time.Duration { return walk + between(time.Second, 7*time.Second) })
}

// Hurry is a bot for load tests: it sets off somewhere new every 2 seconds on
// average, whether it has arrived or not.
func Hurry(ctx context.Context, bot *evensteptest.Bot) error {
	return play(ctx, bot, func(time.Duration) time.Duration { return between(time.Second, 3*time.Second) })
}

// play measures each move, and waits after it as long as pause says.
func play(ctx context.Context, bot *evensteptest.Bot, pause func(walk time.Duration) time.Duration) error {
	talk := listen(bot.Client)
	var seat *client.Seat
	for ctx.Err() == nil {
		// Not only at first: a long outage or a restart of the server costs the seat.
		if seat == nil || len(bot.Seats()) == 0 {
			var err error
			if seat, err = bot.Join(ctx, client.JoinOptions{Kind: roomKind, Args: &pb.Visitor{Bot: true}}); err != nil {
				return err
			}
		}
		walk := wander(bot, seat)
		if text := talk.next(); text != "" {
			_ = seat.Send(&pb.Say{Text: text}) // the runner has counted whatever makes this fail
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause(walk)):
		}
	}
	return nil
}

// wander returns how long the walk takes.
func wander(bot *evensteptest.Bot, seat *client.Seat) time.Duration {
	var rsp *pb.MoveRsp
	bot.Measure(func(ctx context.Context) (err error) {
		rsp, err = client.Call(ctx, seat, &pb.MoveReq{To: randomSpot().message()})
		return err
	})
	return time.Duration(rsp.GetDurationMs()) * time.Millisecond
}

func between(least, most time.Duration) time.Duration { return least + rand.N(most-least) }
