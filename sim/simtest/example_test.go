package simtest_test

import (
	"fmt"

	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/simtest"
)

// In a test, call Sync, which fails the test instead of returning an error.
func ExampleCheck() {
	type Arena struct{ Score int32 }
	type Scratch struct{ Combo int32 } // the mistake: this belongs in Arena
	game := sim.Game[Arena, bool]{
		Name:       "combo",
		NewScratch: func() any { return new(Scratch) },
		Step: func(a *Arena, t *sim.Tick[bool]) {
			if s := t.Scratch.(*Scratch); t.Players[0].Held {
				s.Combo++
				a.Score += s.Combo
			}
		},
	}
	_, err := simtest.Check(game, simtest.Config[bool]{
		Setup:  sim.Setup{Players: 1},
		Inputs: func(_ *sim.Rand, t *sim.Tick[bool]) { t.Players[0].Held = t.Number >= 10 },
	})
	fmt.Println(err)
	// Output:
	// simtest: tick 10 (seed 0): Score: 1 vs 2 after a rollback; look for a value that a later or mispredicted tick left in scratch, or a package variable, a captured variable, a clock or the order of a Go map
}
