package rollback

import (
	"cmp"
	"math"

	"github.com/evenstep/evenstep/sim"
)

// A Moment names one of the states that a renderer may want.
type Moment uint8

// The moments.
const (
	// Current is the live state, and Previous the one a tick before it, or the
	// same where there is none. Draw a blend of the two.
	Current Moment = iota
	Previous
	// Mispredicted and Corrected exist only after an Advance that rolled back.
	// They are the same tick as it was displayed and as it is now: give the
	// difference to a [Smoother].
	Mispredicted
	Corrected
)

const live = -1

func (e *Engine) find(m Moment) (slot int, ok bool) {
	tick := e.displayed - 1
	if m == Mispredicted || m == Corrected {
		tick = e.corrected
	}
	held := tick != never && e.saved[e.slot(tick)] == tick
	switch {
	case m == Current, m == Previous && !held, m == Corrected && tick == e.displayed:
		return live, true
	case m == Mispredicted:
		return e.undoneSlot(), held || tick == e.displayed
	}
	return e.slot(tick), held
}

// StateAt returns a state of an engine that runs a sim.Game with that State, or
// nil if there is none. Only read it, and only until the next Advance.
func StateAt[State any](e *Engine, m Moment) *State {
	switch slot, ok := e.find(m); {
	case !ok:
		return nil
	case slot == live:
		return sim.StateOf[State](e.machine)
	default:
		return sim.SnapshotOf[State](e.machine, slot)
	}
}

// Encode appends the portable encoding of a state to buf, or nothing if there
// is none. Unlike [StateAt], it works for any program.
func (e *Engine) Encode(buf []byte, m Moment) ([]byte, error) {
	slot, ok := e.find(m)
	if !ok {
		return buf, nil
	}
	if slot == live {
		return e.machine.Encode(buf)
	}
	if err := e.machine.Save(e.spareSlot()); err != nil {
		return buf, err
	}
	err := e.machine.Load(slot)
	if err == nil {
		buf, err = e.machine.Encode(buf)
	}
	return buf, cmp.Or(e.machine.Load(e.spareSlot()), err)
}

// A Smoother hides the jump that a correction makes in one drawn value, such as
// a fighter's x. Draw the value plus Offset. The zero value is ready for use.
type Smoother struct {
	// HalfLife is the seconds in which the offset halves: 0.05.
	HalfLife float64
	// Snap, unless 0, is the offset beyond which the jump is shown after all.
	Snap float64

	offset float64
}

// Correct takes the value in the Mispredicted and the Corrected state.
func (s *Smoother) Correct(mispredicted, corrected float64) {
	if s.offset += mispredicted - corrected; s.Snap > 0 && math.Abs(s.offset) > s.Snap {
		s.offset = 0
	}
}

// Offset lets some seconds pass, and returns what to add to the value.
func (s *Smoother) Offset(seconds float64) float64 {
	s.offset *= math.Exp2(-seconds / cmp.Or(s.HalfLife, 0.05))
	return s.offset
}
