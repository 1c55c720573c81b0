package main

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/client/battle"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/netsim"

	"github.com/evenstep/evenstep/examples/starter/duel"
	"github.com/evenstep/evenstep/examples/starter/pb"
)

type match = battle.Match[duel.Arena, duel.Input]

// The real server and two clients play over a bad link, on virtual time.
func TestWhoeverPunchesWins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := evensteptest.Serve(t, newServer(evenstep.Config{}))
		attacker := queue(t, server, func(m *match, arena *duel.Arena) duel.Input {
			_, _ = m.Command(duel.Punch) // if refused, the next tick tries again
			me, foe := arena.Fighters[m.Place()], arena.Fighters[1-m.Place()]
			return duel.Input{Move: int8((foe.X - me.X).Sign().Int())}
		})
		idler := queue(t, server, func(*match, *duel.Arena) duel.Input { return duel.Input{} })

		if a, b := (<-attacker).Wins, (<-idler).Wins; a != 1 || b != 0 {
			t.Errorf("the attacker has %d wins and the idler %d, want 1 and 0", a, b)
		}
	})
}

// queue has a new player fight once, and returns their score after it.
func queue(t *testing.T, server *evensteptest.Server, think func(*match, *duel.Arena) duel.Input) <-chan *pb.DuelScore {
	player := server.Connect(evensteptest.ClientOptions{
		Link: netsim.Profile{RTT: 100 * time.Millisecond, Loss: 0.05},
	})
	score := make(chan *pb.DuelScore, 1)
	client.On(player.Client, func(r *pb.DuelScore, _ *client.Seat) { score <- r })
	battle.Listen(player.Client, duel.Game, battle.Options{}, func(m *match, err error) {
		if err != nil {
			t.Error(err)
			return
		}
		m.Poll = func(_ uint64, arena *duel.Arena) duel.Input { return think(m, arena) }
		go func() { _, _ = m.Play(t.Context(), nil) }() // the score tells how it went
	})
	if _, err := client.Call(t.Context(), player, &pb.DuelQueueReq{}); err != nil {
		t.Fatal(err)
	}
	return score
}
