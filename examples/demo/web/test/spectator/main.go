// Command spectator watches the first live fight of the demo at an address, with
// the native simulation. It prints "watching" once it is seated, and at the end
// the hash of its own last state.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/client/battle"
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/examples/demo/pb"
)

type match = battle.Match[fight.Arena, fight.Input]

func main() {
	if err := watch(context.Background(), os.Args[len(os.Args)-1]); err != nil {
		fmt.Fprintln(os.Stderr, "spectator:", err)
		os.Exit(1)
	}
}

func watch(ctx context.Context, addr string) error {
	c := client.New(client.Config{URL: addr})
	defer c.Close()
	seated, refused := make(chan *match, 1), make(chan error, 1)
	battle.Listen(c, fight.Game, battle.Options{}, func(m *match, err error) {
		if err != nil {
			refused <- err
		} else {
			seated <- m
		}
	})
	if err := ask(ctx, c); err != nil {
		return err
	}
	select {
	case err := <-refused:
		return err
	case m := <-seated:
		fmt.Println("watching")
		outcome, err := m.Play(ctx, nil)
		if err != nil {
			return err
		}
		stats := m.Stats()
		if outcome.Ending != battle.Finished || stats.HashTicks != outcome.Ticks {
			return fmt.Errorf("the match is %v after %d ticks, and the last hash is after %d", outcome.Ending, outcome.Ticks, stats.HashTicks)
		}
		fmt.Printf("%016x\n", stats.Hash)
		return nil
	}
}

func ask(ctx context.Context, c *client.Client) error {
	if err := c.Connect(ctx); err != nil {
		return err
	}
	seat, err := c.Join(ctx, client.JoinOptions{Kind: "town", Args: &pb.TownJoin{Role: pb.Role_ROLE_TESTER}})
	if err != nil {
		return err
	}
	fights, err := client.Call(ctx, seat, &pb.FightListReq{})
	if err != nil {
		return err
	}
	if len(fights.Live) == 0 {
		return errors.New("nobody is fighting")
	}
	_, err = client.Call(ctx, seat, &pb.FightWatchReq{Match: fights.Live[0].Match})
	return err
}
