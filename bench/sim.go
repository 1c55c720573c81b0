package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"text/tabwriter"
	"time"

	"golang.org/x/sys/unix"
)

// A pair is a job done by Evenstep and by a baseline, in this process. Each
// side returns its CPU time per operation, in microseconds.
type pair struct {
	row, against       string
	evenstep, baseline func() float64
}

// runSim is the one benchmark without a server.
func runSim(w io.Writer, source string, args []string) error {
	flags := flag.NewFlagSet("bench/run sim", flag.ExitOnError)
	rounds := flags.Int("rounds", 7, "how many times to measure each row")
	folder := flags.String("maps", filepath.Join(source, "../../shared/data/maps"), "`folder` of Moving AI maps, each NAME.map with its NAME.map.scen")
	if err := flags.Parse(args); err != nil {
		return err
	}
	switch {
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected %q; name one benchmark, then flags", flags.Arg(0))
	case *rounds < 1:
		return errors.New("-rounds must be above 0")
	}
	runtime.GOMAXPROCS(1)
	levels, err := loadLevels(*folder)
	if err != nil {
		return err
	}
	pairs, err := statePairs()
	if err != nil {
		return err
	}
	allocs, err := allocsPerTick()
	if err != nil {
		return err
	}
	s := summary{"rounds": float64(*rounds), "allocs_per_tick": allocs}
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "row\tµs\tbaseline\tµs\t× baseline (range)")
	for _, p := range append(pairs, pathPairs(levels)...) {
		fmt.Fprintln(os.Stderr, "measuring", p.row)
		ours, theirs, ratios := p.measure(*rounds)
		s.put(p.row+"_us", ours)
		s.put(p.row+"_"+p.against+"_us", theirs)
		s.put(p.row+"_vs_"+p.against, ratios)
		fmt.Fprintf(table, "%s\t%.2f\t%s\t%.2f\t%.3f (%.3f to %.3f)\n",
			p.row, median(ours), p.against, median(theirs), median(ratios), slices.Min(ratios), slices.Max(ratios))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Fprintln(w, "allocations per tick:", allocs)
	return json.NewEncoder(w).Encode(s)
}

// measure lets each side go first in turn.
func (p pair) measure(rounds int) (ours, theirs, ratios []float64) {
	for round := range rounds {
		var a, b float64
		if round%2 == 0 {
			a, b = p.evenstep(), p.baseline()
		} else {
			b, a = p.baseline(), p.evenstep()
		}
		ours, theirs, ratios = append(ours, a), append(theirs, b), append(ratios, a/b)
	}
	return ours, theirs, ratios
}

// microsEach returns the process's CPU time for work, per operation.
func microsEach(operations int, work func()) float64 {
	runtime.GC()
	start := cpuClock()
	work()
	return (cpuClock() - start).Seconds() * 1e6 / float64(operations)
}

func cpuClock() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now) // every Linux has this clock
	return time.Duration(now.Nano())
}
