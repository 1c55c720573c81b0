package battle_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/client"
	play "github.com/evenstep/evenstep/client/battle"
	"github.com/evenstep/evenstep/sim"
)

type (
	Rope   struct{ At int32 }
	Pull   struct{ Force int8 }
	Winner struct{ Place int32 }
)

var tug = sim.Game[Rope, Pull]{
	Name: "tug", Events: []any{Winner{}},
	Step: func(r *Rope, t *sim.Tick[Pull]) {
		r.At += int32(t.Players[1].Held.Force) - int32(t.Players[0].Held.Force)
		if r.At <= -10 {
			sim.Finish(t, Winner{0})
		} else if r.At >= 10 {
			sim.Finish(t, Winner{1})
		}
	},
}

// Two bots play over real sockets, and only one of them pulls.
func Example() {
	ctx := context.Background()
	srv := evenstep.NewServer(evenstep.Config{Logger: slog.New(slog.DiscardHandler)})
	tugs := battle.Host(srv, tug, battle.Config{})
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go func() { _ = srv.Serve(ctx, ln) }()
	defer func() { _ = srv.Shutdown(ctx) }()

	var roster []string
	for force := range int8(2) {
		c := client.New(client.Config{URL: ln.Addr().String()})
		play.Listen(c, tug, play.Options{}, func(m *play.Match[Rope, Pull], err error) {
			if err == nil {
				m.SetHeld(Pull{force})
				go func() { _, _ = m.Play(ctx, nil) }()
			}
		})
		if err := c.Connect(ctx); err != nil {
			log.Panic(err)
		}
		defer c.Close()
		roster = append(roster, c.UserID())
	}

	match, err := tugs.Start(ctx, battle.Options{Roster: roster})
	if err != nil {
		log.Panic(err)
	}
	<-match.Done()
	var winner Winner
	sim.ReadEvent(match.Outcome().Result, &winner)
	fmt.Println(match.Outcome().Ending, winner.Place)
	// Output: finished 1
}
