// Chaos runs the demo on a local cluster of real processes, under load from real
// clients. It kills a process of each kind, then restarts every process in turn,
// and counts what was lost. Its last line is JSON. `make chaos` runs it, and
// docs/demo.md explains the figures.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/evenstep/evenstep/internal/localfleet"
	"github.com/evenstep/evenstep/internal/pause"
)

const (
	// Fights are short, since each game node's drain waits for some.
	fightTime = 5 * time.Second
	// seatHold outlasts a dead gateway's leases and the next login.
	seatHold = 12 * time.Second
	// patience bounds each wait. Only a run that fails waits so long.
	patience = 45 * time.Second
)

var began = time.Now()

func say(format string, args ...any) {
	fmt.Printf("%5.1f s  %s\n", time.Since(began).Seconds(), fmt.Sprintf(format, args...))
}

func main() {
	command := flag.String("evenstep", "", "the `path` of the evenstep command")
	keep := flag.Bool("keep", false, "keep the data and the log of a run that passes too")
	flag.Parse()
	if *command == "" || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	data, err := os.MkdirTemp("", "evenstep-chaos-")
	if err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(1)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	r := newReport()
	err = run(ctx, *command, data, r)
	stop()
	r.judge(err)
	for _, failure := range r.Failures {
		say("FAILED: %s", failure)
	}
	if len(r.Failures) > 0 || *keep {
		say("the processes' log is %s", filepath.Join(data, "log"))
	} else {
		_ = os.RemoveAll(data)
	}
	if json.NewEncoder(os.Stdout).Encode(r) != nil || len(r.Failures) > 0 {
		os.Exit(1)
	}
}

func run(ctx context.Context, command, data string, r *report) (err error) {
	log, err := os.Create(filepath.Join(data, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	front, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	starting, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	fleet, err := localfleet.Start(starting, localfleet.Config{
		Command: command, Data: data, Front: front, Log: log,
		DemoFlags: []string{"--no-module", "--fight-time", fightTime.String(), "--seat-hold", seatHold.String()},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, fleet.Stop()) }()
	say("seven processes are up")

	c, err := gather(ctx, front.Addr().String())
	if err != nil {
		return err
	}
	defer c.disperse()
	s := scenario{fleet: fleet, crowd: c, report: r}
	err = s.play(ctx)
	// What was lost is worth knowing even if the scenario stopped short.
	return errors.Join(err, s.audit(ctx))
}

// await returns when check has passed, or else its last error.
func await(ctx context.Context, limit time.Duration, check func() error) error {
	for deadline := time.Now().Add(limit); ; {
		err := check()
		if err == nil || time.Now().After(deadline) || !pause.For(ctx, 100*time.Millisecond) {
			return err
		}
	}
}
