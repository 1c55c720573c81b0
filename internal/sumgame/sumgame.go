// Package sumgame is the simulation that the tests of battles play. Its state
// depends on every bit of every input, and on their order.
package sumgame

import (
	"encoding/binary"

	"github.com/evenstep/evenstep/sim"
)

// The kinds of command. Attack and Ultimate exclude each other.
const (
	Attack uint16 = iota
	Ultimate
	Potion
	Crash // makes Step panic
)

// Input is as large as the demo's.
type Input struct{ Stick, Aim, Buttons uint8 }

// State is a running sum, and padding for tests that need a large snapshot.
type State struct {
	Sum, Ticks, Length uint64
	Padding            []uint8
}

// Did is emitted for each command, and Pressed for each player with a button down.
type (
	Did struct {
		Player int32
		Kind   uint16
		Arg    int64
	}
	Pressed struct{ Player int32 }
	Result  struct{ Sum uint64 }
)

// Data returns the set-up of a match of so many ticks, or an endless one for 0.
func Data(length uint64, padding int) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(nil, length), uint64(padding))
}

// Game is the honest build.
var Game = sim.Game[State, Input]{
	Name: "sum", Version: "1", Start: start, Step: step,
	Events: []any{Did{}, Pressed{}, Result{}}, Exclusive: [][]uint16{{Attack, Ultimate}},
}

// Altered is Game with the same identity, and a state that goes wrong on a tick.
func Altered(tick uint64) sim.Game[State, Input] {
	g := Game
	g.Step = func(s *State, t *sim.Tick[Input]) {
		if t.Number == tick {
			s.Sum++
		}
		step(s, t)
	}
	return g
}

func start(s *State, setup sim.Setup) {
	length, n := binary.Uvarint(setup.Data)
	padding, _ := binary.Uvarint(setup.Data[n:])
	s.Sum, s.Length, s.Padding = setup.Seed, length, make([]uint8, padding)
	for i := range s.Padding {
		s.add(uint64(i))
		s.Padding[i] = uint8(s.Sum >> 40)
	}
}

func (s *State) add(values ...uint64) {
	for _, v := range values {
		s.Sum = (s.Sum ^ v) * 0x100000001B3
	}
}

func step(s *State, t *sim.Tick[Input]) {
	for i, p := range t.Players {
		s.add(uint64(p.Held.Stick), uint64(p.Held.Aim), uint64(p.Held.Buttons))
		for bit, set := range [...]bool{p.Away, p.Vacant, p.Joined, p.Left} {
			if set {
				s.add(uint64(bit + 1))
			}
		}
		if p.Held.Buttons&1 != 0 {
			sim.Emit(t, Pressed{int32(i)})
		}
	}
	for _, c := range t.Commands {
		if c.Kind == Crash {
			panic("crash")
		}
		s.add(uint64(c.Player), uint64(c.Slot), uint64(c.Kind), uint64(c.Args[0]), uint64(c.Args[3]))
		sim.Emit(t, Did{c.Player, c.Kind, c.Args[0]})
	}
	if s.Ticks++; s.Ticks == s.Length {
		sim.Finish(t, Result{s.Sum})
	}
}
