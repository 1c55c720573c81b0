package fight_test

import (
	"fmt"

	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/grid"
)

func Example() {
	world, _ := grid.New(200, 200)
	setup := fight.Setup{
		Players:  []fight.Player{{At: grid.Cell{X: 100, Y: 50}}},
		Monsters: []fight.Monster{{At: grid.Cell{X: 104, Y: 50}, Kind: fight.Ogre}},
	}
	setup.Ground, setup.Origin = fight.Window(&world, setup.Players[0].At)
	match, err := sim.NewMatch(fight.Game, sim.Setup{Players: 1, Data: setup.Encode()})
	if err != nil {
		panic(err)
	}

	// The player does nothing at all.
	tick := sim.Tick[fight.Input]{Players: make([]sim.Player[fight.Input], 1)}
	for ; match.State.Phase != fight.Over; tick.Number++ {
		events, _ := match.Step(tick)
		for _, e := range events {
			if result := (fight.Result{}); sim.ReadEvent(e, &result) {
				fmt.Println("the monsters win:", result.Winner == fight.MonsterTeam)
			}
		}
	}
	// Output: the monsters win: true
}
