package rollback

import (
	"errors"

	"github.com/evenstep/evenstep/internal/lockstep"
)

// Advance corrects any wrong guess, then simulates until Displayed is goal, or
// as near as MaxPrediction, MaxSteps and the end of the match allow.
//
// An error is the simulation's. It stops the engine.
func (e *Engine) Advance(goal uint64) error {
	if e.err == nil {
		if e.err = e.advance(goal); e.err != nil {
			e.cancelPredicted()
		}
	}
	return e.err
}

func (e *Engine) advance(goal uint64) error {
	shown, wrong := e.displayed, e.firstWrong()
	goal = max(shown, min(goal, e.buffered+uint64(e.config.MaxPrediction), shown+uint64(e.config.MaxSteps)))
	e.corrected = never
	if wrong != never {
		if err := e.rewind(wrong); err != nil {
			return err
		}
	}
	for e.displayed < goal && !e.halted {
		// A tick that runs again is seldom the next to be wrong, so it gets no
		// snapshot: the one at the frontier serves, for a few more steps.
		tick := e.displayed
		if tick == e.buffered || tick == goal-1 || tick >= shown && (tick > e.buffered || tick == e.corrected) {
			if err := e.save(tick); err != nil {
				return err
			}
		}
		if err := e.step(tick, tick >= min(wrong, shown)); err != nil {
			return err
		}
		e.settle()
	}
	e.settle()
	e.stats.MaxPrediction = max(e.stats.MaxPrediction, int(e.displayed-e.confirmed))
	return nil
}

func (e *Engine) slot(tick uint64) int { return int(tick % uint64(len(e.saved))) }

// The slots after the ring hold the state that a rollback undid, and the live
// one while another is encoded.
func (e *Engine) undoneSlot() int { return len(e.saved) }
func (e *Engine) spareSlot() int  { return len(e.saved) + 1 }

func (e *Engine) save(tick uint64) error {
	if e.saved[e.slot(tick)] == tick {
		return nil
	}
	e.saved[e.slot(tick)] = tick
	return e.machine.Save(e.slot(tick))
}

// rewind loads the newest snapshot that a wrong tick has not spoilt.
func (e *Engine) rewind(wrong uint64) error {
	base := uint64(never)
	for slot, tick := range e.saved {
		if tick > wrong {
			e.saved[slot] = never
		} else if base == never || tick > base {
			base = tick
		}
	}
	if base == never {
		return errors.New("rollback: no snapshot to go back to; this is a bug in Evenstep")
	}
	if err := e.machine.Save(e.undoneSlot()); err != nil {
		return err
	}
	e.stats.Rollbacks++
	e.stats.Resimulated += e.displayed - base
	e.stats.LastRollback = int(e.displayed - base)
	e.corrected, e.displayed, e.halted = e.displayed, base, false
	return e.machine.Load(e.slot(base))
}

// step simulates a tick. Unless it is fresh, it has run just like this before.
func (e *Engine) step(tick uint64, fresh bool) error {
	f := e.frame(tick)
	if fresh {
		copyInputs(&f.used, e.inputsOf(tick))
	}
	events, err := e.machine.Step(&f.used)
	if err != nil {
		return err
	}
	e.displayed++
	if !fresh {
		return nil
	}
	e.halted = e.note(f, events)
	if f.hashed = e.halted || lockstep.Hashed(tick, e.config.HashEvery); f.hashed {
		if f.hash, err = e.machine.Hash(); err == nil && e.config.OnHashed != nil {
			err = e.config.OnHashed(tick, e.machine)
		}
	}
	return err
}

// settle confirms the ticks that have run with their final inputs.
func (e *Engine) settle() {
	for e.confirmed < min(e.buffered, e.displayed) {
		f := e.frame(e.confirmed)
		e.confirmed++
		e.conclude(f)
		if e.config.OnConfirmed != nil {
			c := Confirmation{Inputs: &f.given}
			if f.hashed {
				c.Hash, c.Hashed = f.hash, true
			}
			e.config.OnConfirmed(c)
		}
		if e.result != nil {
			e.cancelPredicted()
		}
	}
}
