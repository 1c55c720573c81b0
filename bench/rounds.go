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
	commands map[*server][]string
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

// runTrial starts a new process, so that no round inherits another's heap.
func (r *runner) runTrial(t trial) (sample, error) {
	command := append(slices.Clone(r.commands[t.server]),
		"--mode="+string(t.work.Mode), "--tick="+milliseconds(tick), "--heartbeat="+milliseconds(t.work.Heartbeat))
	if t.server == evenstep && r.players > 0 {
		command = append(command, "--players="+strconv.Itoa(r.players))
	}
	if t.server == evenstep && r.cpuProfile != "" {
		command = append(command, "--cpuprofile="+r.cpuProfile+"."+t.row+".prof")
	}
	if t.server == evenstep && r.heapProfile != "" {
		command = append(command, "--heapprofile="+r.heapProfile+"."+t.row+".prof")
	}
	process, err := r.cores.Start(command)
	if err != nil {
		return nil, err
	}
	defer process.Stop()
	target := load.Target{Addr: process.Addr, NewClient: func(addr netip.AddrPort, index int) (load.Client, error) {
		return t.server.newClient(t.work, addr, index)
	}}
	return t.measure(target, &meter{process: process, probed: t.server == evenstep})
}

// milliseconds writes d so that both Go's flags and parseFloat can read it.
func milliseconds(d time.Duration) string {
	return fmt.Sprintf("%.6fms", d.Seconds()*1e3)
}
