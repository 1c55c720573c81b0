// Command rival is the Go client that the C# example fights. It waits in the
// demo at an address under a name, accepts one challenge, and prints the hash of
// its own last state.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/client/battle"
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/examples/demo/fight/bot"
	"github.com/evenstep/evenstep/examples/demo/pb"
)

type match = battle.Match[fight.Arena, fight.Input]

func main() {
	if len(os.Args) != 3 {
		log.Fatal("rival takes the demo's address and a name")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, address, name string) error {
	c := client.New(client.Config{URL: address})
	defer c.Close()
	seated, challenges := make(chan *match, 1), make(chan uint64, 1)
	battle.Listen(c, fight.Game, battle.Options{}, func(m *match, err error) {
		if err != nil {
			log.Fatal(err)
		}
		seated <- m
	})
	client.On(c, func(msg *pb.FightChallenged, _ *client.Seat) { challenges <- msg.Challenge })
	if err := c.Connect(ctx); err != nil {
		return err
	}
	seat, err := c.Join(ctx, client.JoinOptions{Kind: "town", Args: &pb.TownJoin{Name: name}})
	if err != nil {
		return err
	}
	fmt.Println("waiting")
	if _, err := client.Call(ctx, seat, &pb.FightAnswerReq{Challenge: <-challenges, Accept: true}); err != nil {
		return err
	}
	return play(ctx, <-seated)
}

// play fights back only at first, so that the example soon wins.
func play(ctx context.Context, m *match) error {
	const fightFor = 3 * fight.TickRate
	brain := bot.New(1)
	m.Poll = func(tick uint64, arena *fight.Arena) fight.Input {
		held, command := brain.Play(arena, m.Place())
		if tick > fightFor {
			return fight.Input{Stick: held.Stick}
		}
		if command != fight.DoNothing {
			_, _ = m.Command(command) // like a press of a key, it may come to nothing
		}
		return held
	}
	if _, err := m.Play(ctx, nil); err != nil {
		return err
	}
	fmt.Printf("hash %016x after %d ticks\n", m.Stats().Hash, m.Stats().HashTicks)
	return nil
}
