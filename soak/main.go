// Soak runs the whole demo in a process of its own under a crowd of bots, with
// churn and cuts, then overloads it, and then looks for leaks. Its last line is
// JSON. `make soak` runs it, and docs/benchmarks.md explains the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/evenstep/evenstep/internal/pause"
	"github.com/evenstep/evenstep/internal/strain"
)

type options struct {
	command         string
	bots            int
	duration, work  time.Duration
	keep, sabotaged bool
}

var began = time.Now()

func say(format string, args ...any) {
	fmt.Printf("%6.1f s  %s\n", time.Since(began).Seconds(), fmt.Sprintf(format, args...))
}

func main() {
	var o options
	flag.StringVar(&o.command, "evenstep", "", "the `path` of the evenstep command, whose netsim makes the bad links")
	flag.IntVar(&o.bots, "bots", 1000, fmt.Sprintf("how many bots play at once: %d to 5000", strain.MinPlayers))
	flag.DurationVar(&o.duration, "duration", 15*time.Minute, "how long they play before the overload: 10s to 24h")
	flag.DurationVar(&o.work, "work", 5*time.Millisecond, "the server's CPU time for each request of the bots that overload it: up to 100ms")
	flag.BoolVar(&o.keep, "keep", false, "keep the server's log and profiles after a run that passes too")
	flag.BoolVar(&o.sabotaged, "sabotage", false, "break everything that is checked, to show that each check can fail")
	serving := flag.String("serve", "", "be the server, with its data in this `folder`; a run passes this to itself")
	flag.Parse()

	var err error
	switch {
	case *serving != "":
		err = serve(*serving, o.sabotaged)
	case o.command == "" || flag.NArg() > 0 || o.bots < strain.MinPlayers || o.bots > 5000 ||
		o.duration < 10*time.Second || o.duration > 24*time.Hour || o.work < 0 || o.work > maxWork:
		flag.Usage()
		os.Exit(2)
	default:
		err = o.soak()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

func (o options) soak() error {
	dir, err := os.MkdirTemp("", "evenstep-soak-")
	if err != nil {
		return err
	}
	debug.SetGCPercent(400) // the bots share the server's cores; its own collector is left as it is
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	r := &report{Bots: o.bots, Failures: []string{}}
	if err := o.run(ctx, dir, r); err != nil {
		r.Failures = append(r.Failures, err.Error())
		say("the run stopped short: %v", err)
	}
	r.judge(os.Stdout)
	if len(r.Failures) > 0 || o.keep {
		say("the server's log, metrics and profiles are in %s", dir)
	} else {
		_ = os.RemoveAll(dir)
	}
	if err := r.print(os.Stdout); err != nil || len(r.Failures) == 0 {
		return err
	}
	return errors.New("the run failed")
}

// await reports whether done came true in time.
func await(ctx context.Context, limit, every time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); !done(); {
		if time.Now().After(deadline) || !pause.For(ctx, every) {
			return false
		}
	}
	return true
}
