package game

import (
	"slices"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/relay"
	"github.com/evenstep/evenstep/sim"
)

// RelayConfig is what package battle gives a full match by default.
func RelayConfig(program sim.Program) (relay.Config, error) {
	d, err := program.Describe()
	if err != nil {
		return relay.Config{}, err
	}
	return relay.Config{
		Identity: d.Identity, Exclusive: d.Exclusive, Seed: 1, Taken: slices.Repeat([]bool{true}, BattleSize),
		Rules:  lockstep.Rules{Players: BattleSize, InputSize: d.InputSize, Rate: BattleRate, Slots: 3, Commands: 4, Tolerance: 9, HashEvery: BattleRate},
		Repeat: 8, LoadTimeout: 15 * BattleRate,
	}, nil
}
