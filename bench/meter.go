package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/evenstep/evenstep/bench/internal/game"
	"github.com/evenstep/evenstep/bench/internal/pinned"
)

// A process is a server, or one part of a fleet.
type process struct {
	*pinned.Server
	role   role // in a fleet
	probed bool // it counts its allocations and writes profiles on request

	cpuBefore, spent time.Duration
}

// A meter reads the processes' CPU clocks at both ends of the window.
type meter struct {
	*process // the one that clients connect to
	all      []*process
	store    string // a fleet's folder
	// opening and closing, if set, run just outside the window.
	opening, closing func() error

	began       time.Time
	cpu, wall   time.Duration // cpu is that of all together
	allocations int
}

func (m *meter) Begin() (err error) {
	if m.opening != nil {
		if err := m.opening(); err != nil {
			return err
		}
	}
	if _, err := m.ask("begin"); err != nil {
		return err
	}
	m.began = time.Now()
	for _, p := range m.all {
		if p.cpuBefore, err = p.CPU(); err != nil {
			return err
		}
	}
	return nil
}

func (m *meter) End() error {
	for _, p := range m.all {
		cpu, err := p.CPU()
		if err != nil {
			return err
		}
		p.spent = cpu - p.cpuBefore
		m.cpu += p.spent
	}
	m.wall = time.Since(m.began)
	answers, err := m.ask("end")
	for _, answer := range answers {
		count, bad := strconv.Atoi(answer)
		m.allocations, err = m.allocations+count, errors.Join(err, bad)
	}
	if err == nil && m.closing != nil {
		return m.closing()
	}
	return err
}

// ask returns the answers of the processes that have a probe.
func (m *meter) ask(question string) (answers []string, _ error) {
	for _, p := range m.all {
		if p.probed {
			answer, err := p.Ask(question)
			if err != nil {
				return nil, err
			}
			answers = append(answers, answer)
		}
	}
	return answers, nil
}

// askFigures sums up what the processes say of themselves. A fault is an error.
func (m *meter) askFigures() (sum game.Figures, _ error) {
	answers, err := m.ask("figures")
	for _, answer := range answers {
		var f game.Figures
		err = errors.Join(err, json.Unmarshal([]byte(answer), &f))
		sum.Add(f)
	}
	if len(sum.Faults) > 0 {
		return sum, fmt.Errorf("the server counted faults:\n%s", strings.Join(sum.Faults, "\n"))
	}
	return sum, err
}

func (m *meter) stop() {
	for _, p := range m.all {
		p.Freeze() // so that none complains of losing another
	}
	for _, p := range slices.Backward(m.all) {
		p.Stop()
	}
	if m.store != "" {
		_ = os.RemoveAll(m.store) // it is among the system's temporary files
	}
}

var (
	perSecond   = column{"per second", "per_s", "%.0f"}
	busy        = column{"core busy", "busy", "%.2f"}
	allocations = column{"allocs/message", "allocs_per_message", "%.2f"}
)

// sample divides the window's CPU time among the units of work, and its
// allocations among the messages that the server received.
func (m *meter) sample(cost column, units, messages int) (sample, error) {
	if messages == 0 {
		return nil, errors.New("no message got through in the window; lengthen it")
	}
	s := sample{
		cost:      m.cpu.Seconds() * 1e6 / float64(units),
		perSecond: float64(units) / m.wall.Seconds(),
		busy:      m.cpu.Seconds() / m.wall.Seconds(),
	}
	if m.probed {
		s[allocations] = float64(m.allocations) / float64(messages)
	}
	return s, nil
}
