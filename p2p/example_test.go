package p2p_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/client/battle"
	peer "github.com/evenstep/evenstep/client/p2p"
	"github.com/evenstep/evenstep/p2p"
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

// Two bots on one machine play each other, and only one of them pulls.
func Example() {
	ctx := context.Background()
	srv := evenstep.NewServer(evenstep.Config{Logger: slog.New(slog.DiscardHandler)})
	tugs := p2p.Host(srv, tug, p2p.Config{OfferTimeout: time.Minute})
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Panic(err)
	}
	go func() { _ = srv.Serve(ctx, ln) }()
	defer func() { _ = srv.Shutdown(ctx) }()

	var roster []string
	for force := range int8(2) {
		c := client.New(client.Config{URL: ln.Addr().String()})
		defer c.Close()
		peer.Listen(c, tug, peer.Options{Loopback: true}, func(m *battle.Match[Rope, Pull], err error) {
			if err != nil {
				log.Panic(err)
			}
			m.SetHeld(Pull{force})
			go func() { _, _ = m.Play(ctx, nil) }()
		})
		if err := c.Connect(ctx); err != nil {
			log.Panic(err)
		}
		roster = append(roster, c.UserID())
	}

	m, err := tugs.Start(ctx, p2p.Options{Roster: roster})
	if err != nil {
		log.Panic(err)
	}
	<-m.Done()
	var winner Winner
	sim.ReadEvent(m.Outcome().Result, &winner)
	fmt.Println("place", winner.Place, "won; relayed:", m.Relayed())
	// Output: place 1 won; relayed: false
}
