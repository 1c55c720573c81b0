// Bench measures Evenstep against a floor and its peers. Start it with
// bench/run; docs/benchmarks.md gives the method.
package main

import (
	"cmp"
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
	players int    // the default, where it can be changed
	rounds  int    // the default, if not 5
	trials  func(options) []trial
	columns []column               // the first is the cost that is compared
	compare func(results, summary) // may be nil
	parts   []part
	// verify, if set, says whether the rounds together did the work in time. It
	// runs after the report, which shows what went wrong.
	verify func(results) error
}

// A part is a measurement in this process. It returns a line for the report.
type part struct {
	name    string
	measure func(options, summary) (string, error)
}

type timing struct{ warmup, window time.Duration }

var benchmarks = map[string]benchmark{
	"echo": echo, "fanout": fanout, "idle": idle, "lane": lane, "world": world, "battle": battle, "gateway": gateway, "fleet": fleet,
}

type options struct {
	timing
	rounds, players         int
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
	opts, err := parseOptions(args, b)
	if err != nil {
		return err
	}
	trials, parts, err := choose(b.trials(opts), b.parts, opts.only)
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
	s, lines := summary{"rounds": float64(opts.rounds)}, ""
	for _, p := range parts {
		fmt.Fprintln(os.Stderr, "measuring", p.name)
		line, err := p.measure(opts, s)
		if err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
		lines += p.name + ": " + line + "\n"
	}
	if err := report(os.Stdout, b, trials, measured, lines, s); err != nil || b.verify == nil {
		return err
	}
	return b.verify(measured)
}

func parseOptions(args []string, b benchmark) (options, error) {
	var o options
	flags := flag.NewFlagSet("bench/run "+args[0], flag.ExitOnError)
	flags.IntVar(&o.rounds, "rounds", cmp.Or(b.rounds, 5), "how many times to measure each row")
	flags.StringVar(&o.only, "only", "", "run only these rows or servers, such as floor,evenstep")
	flags.DurationVar(&o.warmup, "warmup", b.timing.warmup, "time before the measured window")
	flags.DurationVar(&o.window, "window", b.timing.window, "length of the measured window")
	flags.StringVar(&o.cpuProfile, "cpuprofile", "", "write the Evenstep server's CPU profile to `PREFIX`.ROW.prof")
	flags.StringVar(&o.heapProfile, "heapprofile", "", "write the Evenstep server's heap profile to `PREFIX`.ROW.prof")
	if b.players > 0 {
		flags.IntVar(&o.players, "players", b.players, "how many play, in tens")
	}
	if err := flags.Parse(args[1:]); err != nil {
		return o, err
	}
	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected %q; name one benchmark, then flags", flags.Arg(0))
	case o.rounds < 1 || o.window <= 0 || o.warmup < 0:
		return o, errors.New("-rounds and -window must be above 0, and -warmup not below")
	case b.players > 0 && (o.players < 100 || o.players > 8000 || o.players%10 != 0):
		return o, errors.New("-players must be a multiple of 10 from 100 to 8,000")
	case o.cpuProfile != "" && o.cpuProfile == o.heapProfile:
		return o, errors.New("-cpuprofile and -heapprofile need different prefixes")
	}
	return o, nil
}

// choose keeps the trials that a list names, by row or by server, and the parts.
func choose(trials []trial, parts []part, list string) ([]trial, []part, error) {
	if list == "" {
		return trials, parts, nil
	}
	var rows, servers []string
	for _, t := range trials {
		rows, servers = append(rows, t.row), append(servers, t.server.name)
	}
	for _, p := range parts {
		rows = append(rows, p.name)
	}
	names := strings.Split(list, ",")
	for _, name := range names {
		if !slices.Contains(rows, name) && !slices.Contains(servers, name) {
			return nil, nil, fmt.Errorf("-only: %q is no server or row; the rows are %s", name, strings.Join(rows, ", "))
		}
	}
	unnamed := func(name string) bool { return !slices.Contains(names, name) }
	trials = slices.DeleteFunc(trials, func(t trial) bool { return unnamed(t.row) && unnamed(t.server.name) })
	return trials, slices.DeleteFunc(parts, func(p part) bool { return unnamed(p.name) }), nil
}
