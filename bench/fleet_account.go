package main

import (
	"time"

	"github.com/evenstep/evenstep/bench/internal/game"
)

// A unit is a second of one player, or one event.
var (
	perUnit  = column{"CPU µs", "cpu_us", "%.1f"}
	cpuParts = map[role]column{
		gatewayRole: {"gateway", "gateway_cpu_us", "%.1f"},
		gameRole:    {"game", "game_cpu_us", "%.1f"},
		natsRole:    {"NATS", "nats_cpu_us", "%.1f"},
	}
	memoryParts = map[role]column{
		gatewayRole: {"KiB gateway", "gateway_kib", "%.1f"},
		gameRole:    {"game", "game_kib", "%.1f"},
		natsRole:    {"NATS", "nats_kib", "%.1f"},
	}
	trunkDown    = column{"trunk B down", "trunk_bytes_down", "%.0f"}
	trunkUp      = column{"up", "trunk_bytes_up", "%.0f"}
	trunkBatches = column{"batches", "trunk_batches", "%.2f"}
)

// An account adds a fleet's memory and its gateway's trunks to what a meter reads.
type account struct {
	*meter
	empty, loaded map[role]int // KiB
	before, after game.Figures
	opened        time.Time
	counted       time.Duration // between before and after
}

// openAccount must come before the first client.
func openAccount(m *meter) (a *account, err error) {
	a = &account{meter: m}
	m.opening = func() (err error) {
		a.before, err = m.askFigures()
		a.opened = time.Now()
		return err
	}
	m.closing = func() (err error) {
		if a.after, err = m.askFigures(); err != nil {
			return err
		}
		a.counted = time.Since(a.opened)
		a.loaded, err = a.resident()
		return err
	}
	if _, err = m.askFigures(); err == nil { // so that answering is not taken for growth
		a.empty, err = a.resident()
	}
	return a, err
}

func (a *account) resident() (map[role]int, error) {
	sum := map[role]int{}
	for _, p := range a.all {
		kib, err := p.ResidentKiB()
		if err != nil {
			return nil, err
		}
		sum[p.role] += kib
	}
	return sum, nil
}

// perPlayer adds to s the cost of a second of each player, and their memory.
func (a *account) perPlayer(s sample, players int) sample {
	n := float64(players)
	a.divide(s, n*a.wall.Seconds(), n*a.counted.Seconds())
	for role, c := range memoryParts {
		s[c] = float64(a.loaded[role]-a.empty[role]) / n
	}
	return s
}

// perEvent returns the cost of each event in the window, and their rate.
func (a *account) perEvent(events int) sample {
	n := float64(events)
	s := sample{perSecond: n / a.wall.Seconds()}
	a.divide(s, n, n)
	return s
}

func (a *account) divide(s sample, cpuUnits, trunkUnits float64) {
	s[perUnit], s[busy] = a.cpu.Seconds()*1e6/cpuUnits, a.cpu.Seconds()/a.wall.Seconds()
	a.split(s, perUnit, cpuParts)
	b, f := a.before, a.after
	s[trunkDown] = float64(f.Down.Bytes-b.Down.Bytes) / trunkUnits
	s[trunkUp] = float64(f.Up.Bytes-b.Up.Bytes) / trunkUnits
	s[trunkBatches] = float64(f.Down.Batches+f.Up.Batches-b.Down.Batches-b.Up.Batches) / trunkUnits
}
