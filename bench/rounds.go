package main

import (
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/evenstep/evenstep/bench/internal/dialect"
	"github.com/evenstep/evenstep/bench/internal/load"
	"github.com/evenstep/evenstep/bench/internal/pinned"
)

const (
	tick = time.Second / 15
	// busyHeartbeat is the interval wherever there is other traffic.
	busyHeartbeat = 5 * time.Second
)

// A trial is one row of a table: a server under a load.
type trial struct {
	row     string
	floor   string // the row that it is compared with in the table
	server  *server
	work    dialect.Work
	measure func(load.Target, *meter) (sample, error)
}

type runner struct {
	options
	cores    *pinned.Cores
	commands map[string][]string
	cost     column
}

// runRounds goes through the trials forwards and backwards in turn, so that a
// machine that speeds up or slows down favours nobody.
func (r *runner) runRounds(trials []trial) (results, error) {
	order, measured := slices.Clone(trials), results{}
	for round := 1; round <= r.rounds; round++ {
		for _, t := range order {
			s, err := r.runTrial(t)
			if err != nil {
				return nil, fmt.Errorf("%s, round %d: %w", t.row, round, err)
			}
			fmt.Fprintf(os.Stderr, "round %d/%d  %-26s %8.3f %s\n", round, r.rounds, t.row, s[r.cost], r.cost.title)
			measured[t.row] = append(measured[t.row], s)
		}
		slices.Reverse(order)
	}
	return measured, nil
}

// runTrial starts new processes, so that no round inherits another's heap.
func (r *runner) runTrial(t trial) (sample, error) {
	m := new(meter)
	defer m.stop()
	var err error
	if t.server.layout != nil {
		err = r.startFleet(t, m)
	} else {
		err = r.start(t, m, &process{probed: t.server == evenstep}, t.row)
	}
	if err != nil {
		return nil, err
	}
	target := load.Target{Addr: m.Addr, NewClient: func(addr netip.AddrPort, index int) (load.Client, error) {
		return t.server.newClient(t.work, addr, index)
	}}
	return t.measure(target, m)
}

// start adds p to the meter's processes, as the one that clients connect to.
func (r *runner) start(t trial, m *meter, p *process, profileName string, flags ...string) (err error) {
	flags = append(flags, "--mode="+string(t.work.Mode), "--tick="+milliseconds(tick), "--heartbeat="+milliseconds(t.work.Heartbeat))
	if p.probed && r.players > 0 {
		flags = append(flags, "--players="+strconv.Itoa(r.players))
	}
	if p.probed && r.cpuProfile != "" {
		flags = append(flags, "--cpuprofile="+r.cpuProfile+"."+profileName+".prof")
	}
	if p.probed && r.heapProfile != "" {
		flags = append(flags, "--heapprofile="+r.heapProfile+"."+profileName+".prof")
	}
	if p.Server, err = r.cores.Start(slices.Concat(r.commands[t.server.name], flags)); err == nil {
		m.process, m.all = p, append(m.all, p)
	}
	return err
}

// milliseconds writes d so that both Go's flags and parseFloat can read it.
func milliseconds(d time.Duration) string {
	return fmt.Sprintf("%.6fms", d.Seconds()*1e3)
}
