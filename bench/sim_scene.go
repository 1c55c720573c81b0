package main

import (
	"runtime"
	"runtime/debug"

	"github.com/evenstep/evenstep/internal/scene"
	"github.com/evenstep/evenstep/sim"
)

// allocsPerTick plays the scene as a rollback client would, with a snapshot and
// a hash at each tick. It counts new ticks, not a repeat of the warm-up, and
// does not round down.
func allocsPerTick() (float64, error) {
	const seed, players, warmup, counted = 1, 4, 20_000, 10_000
	game, err := scene.NewGame()
	if err != nil {
		return 0, err
	}
	match, err := sim.NewMatch(game, sim.Setup{Seed: seed, Players: players})
	if err != nil {
		return 0, err
	}
	dice := sim.NewRand(seed)
	next := sim.Tick[scene.Input]{Players: make([]sim.Player[scene.Input], players)}
	var snapshot scene.Arena
	var before, after runtime.MemStats
	for ; next.Number < warmup+counted; next.Number++ {
		if next.Number == warmup {
			debug.FreeOSMemory() // or the runtime, still tidying up, may allocate
			runtime.ReadMemStats(&before)
		}
		next.Commands = next.Commands[:0]
		scene.Inputs(&dice, &next)
		if _, err := match.Step(next); err != nil {
			return 0, err
		}
		match.Plan().Snapshot(&snapshot, &match.State)
		_ = match.Plan().Hash(&match.State)
	}
	runtime.ReadMemStats(&after)
	return float64(after.Mallocs-before.Mallocs) / counted, nil
}
