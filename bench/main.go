// Bench measures Evenstep against a floor and its peers. Start it with
// bench/run; docs/benchmarks.md gives the method.
package main

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/evenstep/evenstep/bench/internal/pinned"
)

// A benchmark is a list of trials and a way to sum them up.
type benchmark struct {
	timing  timing // the default
	trials  func(timing) []trial
	columns []column // the first is the cost that is compared
	compare func(results, summary)
}

type timing struct{ warmup, window time.Duration }

var benchmarks = map[string]benchmark{"echo": echo, "fanout": fanout, "idle": idle, "lane": lane}

type options struct {
	timing
	rounds                  int
	only                    string
	cpuProfile, heapProfile string
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	usage := fmt.Errorf("usage: bench/run %s|sim [flags]; -h after the name lists the flags", strings.Join(slices.Sorted(maps.Keys(benchmarks)), "|"))
	source := os.Getenv("BENCH_SOURCE")
	if len(args) == 0 || source == "" {
		return usage
	}
	if args[0] == "sim" {
		return runSim(os.Stdout, source, args[1:])
	}
	b, known := benchmarks[args[0]]
	if !known {
		return usage
	}
	opts, err := parseOptions(args, b.timing)
	if err != nil {
		return err
	}
	trials, err := choose(b.trials(opts.timing), opts.only)
	if err != nil {
		return err
	}
	commands, err := buildAll(source, trials) // before pinning, on every core
	if err != nil {
		return err
	}
	cores, err := pinned.Claim()
	if err != nil {
		return err
	}
	r := runner{options: opts, cores: cores, commands: commands, cost: b.columns[0]}
	measured, err := r.runRounds(trials)
	if err != nil {
		return err
	}
	return report(os.Stdout, b, trials, measured)
}

func parseOptions(args []string, defaults timing) (options, error) {
	var o options
	flags := flag.NewFlagSet("bench/run "+args[0], flag.ExitOnError)
	flags.IntVar(&o.rounds, "rounds", 5, "how many times to measure each row")
	flags.StringVar(&o.only, "only", "", "run only these rows or servers, such as floor,evenstep")
	flags.DurationVar(&o.warmup, "warmup", defaults.warmup, "time before the measured window")
	flags.DurationVar(&o.window, "window", defaults.window, "length of the measured window")
	flags.StringVar(&o.cpuProfile, "cpuprofile", "", "write the Evenstep server's CPU profile to `PREFIX`.ROW.prof")
	flags.StringVar(&o.heapProfile, "heapprofile", "", "write the Evenstep server's heap profile to `PREFIX`.ROW.prof")
	if err := flags.Parse(args[1:]); err != nil {
		return o, err
	}
	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected %q; name one benchmark, then flags", flags.Arg(0))
	case o.rounds < 1 || o.window <= 0 || o.warmup < 0:
		return o, errors.New("-rounds and -window must be above 0, and -warmup not below")
	case o.cpuProfile != "" && o.cpuProfile == o.heapProfile:
		return o, errors.New("-cpuprofile and -heapprofile need different prefixes")
	}
	return o, nil
}

// choose keeps the trials that a list names, by row or by server.
func choose(all []trial, list string) ([]trial, error) {
	if list == "" {
		return all, nil
	}
	chosen := map[string]bool{}
	for name := range strings.SplitSeq(list, ",") {
		var rows []string
		found := false
		for _, t := range all {
			rows = append(rows, t.row)
			if name == t.row || name == t.server.name {
				chosen[t.row], found = true, true
			}
		}
		if !found {
			return nil, fmt.Errorf("-only: %q is no server or row; the rows are %s", name, strings.Join(rows, ", "))
		}
	}
	return slices.DeleteFunc(all, func(t trial) bool { return !chosen[t.row] }), nil
}
