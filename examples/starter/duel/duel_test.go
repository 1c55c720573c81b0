package duel

import (
	"testing"

	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/simtest"
)

// Random play, with a rollback on every tick, must give the same state each time.
func TestTheFightIsDeterministic(t *testing.T) {
	simtest.Sync(t, Game, simtest.Config[Input]{
		Setup: sim.Setup{Seed: 1, Players: 2},
		Inputs: func(r *sim.Rand, t *sim.Tick[Input]) {
			for i := range t.Players {
				t.Players[i].Held = Input{Move: sim.Between[int8](r, -1, 1), Jump: r.Below(20) == 0}
				if r.Below(20) == 0 {
					t.Commands = append(t.Commands, sim.Command{Player: int32(i), Kind: Punch})
				}
			}
		},
	})
}
