package p2p_test

import (
	"context"
	"log"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/client/battle"
	"github.com/evenstep/evenstep/client/p2p"
	"github.com/evenstep/evenstep/sim"
)

type (
	Runner struct{ X int32 }
	Stick  struct{ Speed int8 }
)

// The example of the server's package p2p plays a whole match.
func ExampleListen() {
	sprint := sim.Game[Runner, Stick]{Name: "sprint", Step: func(r *Runner, t *sim.Tick[Stick]) { r.X += int32(t.Players[0].Held.Speed) }}
	c := client.New(client.Config{URL: "wss://game.example"})
	defer c.Close()
	cancel := p2p.Listen(c, sprint, p2p.Options{RelayOnly: true}, func(m *battle.Match[Runner, Stick], err error) {
		if err != nil {
			log.Println(err)
			return
		}
		go func() {
			m.SetHeld(Stick{Speed: 2})
			outcome, err := m.Play(context.Background(), nil)
			log.Println(outcome.Ending, err, p2p.Peers(m))
		}()
	})
	defer cancel()
	// Then call c.Connect.

	// Output:
}
