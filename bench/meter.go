package main

import (
	"errors"
	"strconv"
	"time"

	"github.com/evenstep/evenstep/bench/internal/pinned"
)

// A meter reads a server's CPU clock at both ends of the window.
type meter struct {
	process *pinned.Server
	probed  bool // the server counts its allocations and writes profiles on request

	began       time.Time
	cpuBefore   time.Duration
	cpu, wall   time.Duration
	allocations int
}

func (m *meter) Begin() (err error) {
	if m.probed {
		if _, err := m.process.Ask("begin"); err != nil {
			return err
		}
	}
	m.began = time.Now()
	m.cpuBefore, err = m.process.CPU()
	return err
}

func (m *meter) End() error {
	cpu, err := m.process.CPU()
	m.cpu, m.wall = cpu-m.cpuBefore, time.Since(m.began)
	if err != nil || !m.probed {
		return err
	}
	answer, err := m.process.Ask("end")
	if err != nil {
		return err
	}
	m.allocations, err = strconv.Atoi(answer)
	return err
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
