package bot_test

import (
	"fmt"

	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/examples/demo/fight/bot"
	"github.com/evenstep/evenstep/sim"
)

// With no set-up data, a lone player meets a wolf.
func Example() {
	match, err := sim.NewMatch(fight.Game, sim.Setup{Seed: 1, Players: 1})
	if err != nil {
		panic(err)
	}
	brain := bot.New(1)
	for tick := (sim.Tick[fight.Input]{}); match.State.Phase != fight.Over; tick.Number++ {
		held, command := brain.Play(&match.State, 0)
		tick.Players, tick.Commands = []sim.Player[fight.Input]{{Held: held}}, nil
		if command != fight.DoNothing {
			tick.Commands = []sim.Command{{Kind: command}}
		}
		if _, err := match.Step(tick); err != nil {
			panic(err)
		}
	}
	fmt.Println("team", match.State.Winner, "wins")
	// Output: team 0 wins
}
