// Package moments lets a game check the events of a simulation that the server
// or a worker runs.
package moments

import (
	"errors"
	"fmt"
	"math"

	"github.com/evenstep/evenstep/sim"
)

// ErrRejected wraps the error of a check.
var ErrRejected = errors.New("the game rejected the match")

type program struct {
	sim.Program
	check   func(sim.Event, sim.Machine) error
	checked uint64 // ticks
}

// Watch returns a program for one match, whose machines take turns. Step gives
// check the events of each tick that none of them has run before.
func Watch(p sim.Program, check func(sim.Event, sim.Machine) error) sim.Program {
	return &program{Program: p, check: check}
}

func (p *program) Open(setup sim.Setup) (sim.Machine, error) {
	m, err := p.Program.Open(setup)
	if err != nil {
		return nil, err
	}
	return &machine{m, p}, nil
}

type machine struct {
	sim.Machine
	program *program
}

func (m *machine) Step(in *sim.Inputs) (events []sim.Event, err error) {
	if events, err = m.Machine.Step(in); err != nil || in.Number < m.program.checked {
		return events, err
	}
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("the game's Check panicked: %v", v)
		}
	}()
	m.program.checked = in.Number + 1
	for _, e := range events {
		if e.Final { // what a loser does afterwards must not void the match
			m.program.checked = math.MaxUint64
		}
		if err := m.program.check(e, m.Machine); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrRejected, err)
		}
	}
	return events, nil
}
