package main

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/examples/cards/pb"
)

// play sits down at a table and plays one game, always with its highest card.
func play(ctx context.Context, c *client.Client, out io.Writer) error {
	changed := make(chan struct{}, 1)
	wake := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	defer client.On(c, func(*pb.TableView, *client.Seat) { wake() })()
	seat, err := c.Join(ctx, client.JoinOptions{Kind: "table"})
	if err != nil {
		return err
	}
	left := make(chan error, 1)
	seat.OnLeft(func(reason error) { left <- reason })
	var ended error
	for {
		switch view := client.View[pb.TableView](seat); {
		case view.GetPhase() == pb.Phase_PHASE_OVER:
			_, err := fmt.Fprintf(out, "took %d tricks to %d\n", view.YourTricks, view.TheirTricks)
			return err
		case ended != nil:
			return ended
		case view.GetPhase() == pb.Phase_PHASE_YOUR_TURN:
			if _, err := client.Call(ctx, seat, &pb.TablePlayReq{Card: slices.Max(view.Hand)}); err != nil {
				return err
			}
			continue
		}
		select {
		case <-changed:
		case ended = <-left:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
