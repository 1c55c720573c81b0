// Package simtest finds the mistakes that make a game desync, on one machine and
// from the game's own tests. Only tests should import it.
package simtest

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"testing"

	"github.com/evenstep/evenstep/sim"
)

// MaxDepth is the deepest rollback that a test may ask for.
const MaxDepth = 128

// Config says what a sync test plays.
type Config[Input any] struct {
	// Setup starts the match, and its Seed also seeds Inputs.
	Setup sim.Setup
	// Ticks is the length of the match. The default is 600.
	Ticks int
	// Depth is how many ticks each rollback goes back, at most MaxDepth. The
	// default is 8.
	Depth int
	// Inputs is called once for each tick, to set the input of its Players and
	// to append Commands. Players starts as the last call left it. Without
	// Inputs nobody moves, and only code that runs can be checked.
	Inputs func(r *sim.Rand, t *sim.Tick[Input])
}

// A Fault is the first mistake that a sync test found.
type Fault struct {
	Seed  uint64
	Tick  int64  // -1 is the game's Start
	Field string // the first at fault, such as "Fighters[2].HP"; empty for a panic
	Cause string // what happened, and where to look
}

func (f *Fault) Error() string {
	when := fmt.Sprint("tick ", f.Tick)
	if f.Tick < 0 {
		when = "at the start"
	}
	return fmt.Sprintf("simtest: %s (seed %d): %s", when, f.Seed, f.Cause)
}

// Sync runs Check and fails the test on an error. It returns the hash of the
// final state, for the test to pin.
func Sync[State, Input any](t testing.TB, game sim.Game[State, Input], config Config[Input]) uint64 {
	t.Helper()
	hash, err := Check(game, config)
	if err != nil {
		t.Fatal(err)
	}
	return hash
}

// Check plays a match straight through, and simulates each tick again: from the
// decoded encoding of the state before it, with new scratch, and after a
// rollback from mispredicted inputs, all after starting a match with another
// seed. State and events must come out the same each time. It also refuses
// slices that share memory, and writes to the assets or the tick's inputs.
//
// It returns the hash of the final state. The error is a *Fault unless the game
// or the config is itself invalid.
func Check[State, Input any](game sim.Game[State, Input], config Config[Input]) (hash uint64, err error) {
	if config.Ticks < 0 || config.Depth < 0 || config.Depth > MaxDepth {
		return 0, fmt.Errorf("simtest: Ticks (%d) must not be negative, and Depth (%d) must be from 0 to %d", config.Ticks, config.Depth, MaxDepth)
	}
	config.Ticks, config.Depth = cmp.Or(config.Ticks, 600), cmp.Or(config.Depth, 8)
	if _, err := game.Identity(); err != nil {
		return 0, err
	}
	r := &run[State, Input]{game: game, config: config, tick: -1, way: straight}
	defer func() {
		if p := recover(); p != nil {
			hash, err = 0, r.fault("", "the game panicked %s: %v\n%s", r.way.name, p, debug.Stack())
		}
	}()
	if err := r.start(); err != nil {
		return 0, err
	}
	for n := range config.Ticks {
		if err := r.play(n); err != nil {
			return 0, err
		}
	}
	return r.plan.Hash(&r.reference.State), nil
}
