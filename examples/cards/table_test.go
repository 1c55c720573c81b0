package main

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/examples/cards/pb"
	"github.com/evenstep/evenstep/wire"
)

func TestATableKeepsTurnsAndHandsAndGivesTheTrickToTheHigherCard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(time.Minute) }) // closing connections linger
		srv := evenstep.NewServer(evenstep.Config{})
		defineTables(srv)
		world := evensteptest.Serve(t, srv)
		var seats [2]*client.Seat
		for i := range seats {
			var err error
			seats[i], err = world.Connect(evensteptest.ClientOptions{}).Join(t.Context(), client.JoinOptions{Kind: "table"})
			must(t, err)
		}
		view := func(i int) *pb.TableView {
			time.Sleep(time.Second)
			return client.View[pb.TableView](seats[i])
		}
		lay := func(i int, card uint32, want error) {
			t.Helper()
			if _, err := client.Call(t.Context(), seats[i], &pb.TablePlayReq{Card: card}); !errors.Is(err, want) {
				t.Fatalf("player %d lays %d: got %v, want %v", i, card, err, want)
			}
		}
		if dealt := slices.Sorted(slices.Values(slices.Concat(view(0).Hand, view(1).Hand))); !slices.Equal(dealt, []uint32{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}) {
			t.Fatalf("the two views hold %v", dealt)
		}
		first, second := view(0).Hand[0], view(1).Hand[0]
		lay(1, second, pb.ErrTableNotYourTurn)
		lay(0, second, pb.ErrTableNotInHand)
		lay(0, 11, wire.ErrInvalidField)
		lay(0, first, nil)
		lay(1, second, nil)
		winner := slices.Index([]uint32{first, second}, max(first, second))
		if v := view(winner); v.YourTricks != 1 || v.TheirTricks != 0 || v.Phase != pb.Phase_PHASE_YOUR_TURN || len(v.Hand) != 4 {
			t.Errorf("after %d and %d, player %d sees %v", first, second, winner, v)
		}
	})
}
