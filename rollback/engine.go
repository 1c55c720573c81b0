// Package rollback runs a simulation ahead of its confirmed inputs. It guesses
// what is missing, and when a guess turns out wrong it goes back to a snapshot
// and simulates again.
//
// An [Engine] does not know where inputs come from: a server, peers, or the one
// machine of a game that runs offline. To play a battle on a server, use
// client/battle, which drives one.
//
// The package imports sim, and no network, clock or protobuf.
package rollback

import (
	"cmp"
	"errors"
	"math"

	"github.com/evenstep/evenstep/sim"
)

const (
	maxPrediction = 64
	maxSteps      = 1024

	// inputRoom is how far inputs may be given beyond the deepest prediction.
	inputRoom = 64
	never     = math.MaxUint64
)

// Config sets up an [Engine]. The zero value is a good default.
type Config struct {
	// MaxPrediction is how many unconfirmed ticks may be simulated, up to 64: 10.
	MaxPrediction int
	// MaxSteps is how many new ticks one Advance may simulate, up to 1,024: 32.
	// A rollback comes on top, and takes at most twice MaxPrediction.
	MaxSteps int
	// HashEvery has the state hashed after every so many ticks, and 0 only
	// after the final one. A predicted tick is hashed each time that it runs.
	HashEvery int
	// OnConfirmed gets each tick once and in order, when it has been simulated
	// with its confirmed inputs. It runs within Advance and must not use the engine.
	OnConfirmed func(Confirmation)
	// OnHashed may read the machine each time that a tick is hashed. A tick's
	// last call before it is confirmed has its confirmed state. An error stops
	// the engine.
	OnHashed func(tick uint64, m sim.Machine) error
}

// A Confirmation is a tick that will not be simulated differently again.
type Confirmation struct {
	// Inputs are valid only during the call.
	Inputs *sim.Inputs
	// Hash is that of the state after the tick, if Hashed.
	Hash   uint64
	Hashed bool
}

// Stats counts an engine's work.
type Stats struct {
	Rollbacks   uint64
	Resimulated uint64 // ticks
	// LastRollback is how many ticks the newest rollback simulated again.
	LastRollback int
	// MaxPrediction is the most unconfirmed ticks that were ever displayed.
	MaxPrediction int
}

// An Engine is one machine's run of a match. It belongs to one goroutine.
//
// It keeps three counts of ticks apart: [Engine.Buffered] have their final
// inputs, [Engine.Displayed] are in the live state, and [Engine.Confirmed] are both.
type Engine struct {
	config    Config
	machine   sim.Machine
	seed      uint64
	players   int
	inputSize int

	frames []frame  // a ring, by tick
	saved  []uint64 // a ring: the tick that each slot's snapshot comes before
	origin sim.Inputs
	guess  sim.Inputs

	first, confirmed, buffered, displayed uint64

	changed   uint64 // the first tick whose inputs have changed since Advance
	corrected uint64 // what displayed was when the last Advance rolled back
	halted    bool   // the live state is after a final event
	result    *sim.Event
	err       error

	events []Event
	bytes  []byte // their data
	stats  Stats
}

// ErrStopped is the error of an engine after [Engine.Stop].
var ErrStopped = errors.New("rollback: the engine has stopped")

// New starts a match of a program.
func New(program sim.Program, setup sim.Setup, config Config) (*Engine, error) {
	config.MaxPrediction, config.MaxSteps = cmp.Or(config.MaxPrediction, 10), cmp.Or(config.MaxSteps, 32)
	if min(config.MaxPrediction, config.MaxSteps, config.HashEvery) < 0 || config.MaxPrediction > maxPrediction || config.MaxSteps > maxSteps {
		return nil, errors.New("rollback: a setting is negative, MaxPrediction is over 64 or MaxSteps is over 1,024")
	}
	description, err := program.Describe()
	if err != nil {
		return nil, err
	}
	machine, err := program.Open(setup)
	if err != nil {
		return nil, err
	}
	e := &Engine{
		config: config, machine: machine, seed: setup.Seed, players: int(setup.Players), inputSize: description.InputSize,
		// A rollback may start up to MaxPrediction ticks before the confirmed one.
		frames: make([]frame, 2*config.MaxPrediction+config.MaxSteps+inputRoom+2),
		saved:  make([]uint64, 2*config.MaxPrediction+2),
	}
	e.origin, e.guess = e.newInputs(), e.newInputs()
	for i := range e.frames {
		e.frames[i] = frame{
			given: e.newInputs(), used: e.newInputs(), known: make([]bool, e.players),
			events: make([]told, 0, 8), bytes: make([]byte, 0, 64),
		}
	}
	e.startAt(0)
	return e, nil
}

func (e *Engine) startAt(tick uint64) {
	e.first, e.confirmed, e.buffered, e.displayed = tick, tick, tick, tick
	e.changed, e.corrected, e.halted = never, never, false
	for i := range e.frames {
		e.frames[i].tick = never
	}
	for i := range e.saved {
		e.saved[i] = never
	}
}

// Restore jumps to an encoded state from after the tick with the inputs last.
// It forgets all other inputs, and cancels the events that are still predicted.
func (e *Engine) Restore(state []byte, last *sim.Inputs) error {
	if err := cmp.Or(e.err, e.checkShape(last)); err != nil {
		return err
	}
	if err := e.machine.Decode(state); err != nil {
		return err
	}
	e.cancelPredicted()
	copyInputs(&e.origin, last)
	e.startAt(last.Number + 1)
	e.result = nil
	return nil
}

// Stop cancels the events that are still predicted, as when a match is cut
// short. The states can still be read.
func (e *Engine) Stop() {
	if e.err == nil {
		e.err = ErrStopped
	}
	e.corrected = never
	e.cancelPredicted()
}

// Close frees the machine.
func (e *Engine) Close() {
	e.Stop()
	e.machine.Close()
}

// Buffered returns how many ticks have their final inputs.
func (e *Engine) Buffered() uint64 { return e.buffered }

// Displayed returns how many ticks the live state has been through.
func (e *Engine) Displayed() uint64 { return e.displayed }

// Confirmed returns how many ticks have been simulated with their final inputs.
func (e *Engine) Confirmed() uint64 { return e.confirmed }

// Horizon returns the first tick that is too far ahead to take inputs for. It
// moves with Confirmed.
func (e *Engine) Horizon() uint64 {
	return e.confirmed + uint64(e.config.MaxPrediction+e.config.MaxSteps+inputRoom)
}

// Result returns the final event, once it is confirmed.
func (e *Engine) Result() (_ sim.Event, finished bool) {
	if e.result == nil {
		return sim.Event{}, false
	}
	return *e.result, true
}

// Stats returns the counts so far.
func (e *Engine) Stats() Stats { return e.stats }
