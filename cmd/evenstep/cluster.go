package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/evenstep/evenstep/internal/localfleet"
	"github.com/evenstep/evenstep/internal/wasmbuild"
)

const (
	// restartAfter leaves time to watch the others cope.
	restartAfter = 3 * time.Second
	startTimeout = 2 * time.Minute
)

func newClusterCommand() *cobra.Command {
	var options demoOptions
	cmd := &cobra.Command{
		Use:   "cluster",
		Short: "Run the demo on a local cluster of processes, to kill one and watch",
		Long: `Run the demo on a local cluster of processes, to kill one and watch.

It starts three NATS servers, two gateways and two game nodes on loopback, and
serves the demo at one address. A process that dies or is drained is started
again after 3 seconds. Ctrl-C or SIGTERM stops them all.`,
		Example: `  evenstep cluster
  evenstep cluster --bots 0 --data /tmp/fleet`,
		Args: onlyFlags,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return options.runCluster(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.listen, "listen", defaultDemoAddress, "serve the game on this `address`, on loopback; port 0 picks a free one")
	flags.StringVar(&options.data, "data", "", "keep the demo's data and NATS's in this `folder` (default: evenstep/cluster in your configuration folder)")
	flags.IntVar(&options.bots, "bots", 50, "how many bots play")
	options.addGameFlags(cmd)
	return cmd
}

func (o demoOptions) runCluster(ctx context.Context, stdout, stderr io.Writer) error {
	if err := o.checkGame(); err != nil {
		return err
	}
	land, err := o.land()
	if err != nil {
		return err
	}
	front, err := listenForFlag("--listen", o.listen)
	if err != nil {
		return err
	}
	defer front.Close()
	if !isLoopback(front.Addr()) {
		return fmt.Errorf("--listen is %q; a local cluster is on loopback only, such as %s", o.listen, defaultDemoAddress)
	}
	config := localfleet.Config{Front: front, DemoFlags: o.gameFlags(), Log: stderr}
	if config.Data, err = o.dataFolder("cluster"); err != nil {
		return err
	}
	if _, err := loadGuestKey(config.Data); err != nil { // one message, where the nodes would give four
		return err
	}
	if config.Command, err = os.Executable(); err != nil {
		return err
	}
	log := slog.New(slog.NewTextHandler(stderr, nil))
	if !o.noModule {
		// The nodes then find it in the cache, and say so if it cannot be had.
		_, _ = wasmbuild.Own(ctx, wasmbuild.DemoFight, func() { log.Info("building the fight for browsers, once") })
	}
	starting, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	fleet, err := localfleet.Start(starting, config)
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}

	var printing sync.Mutex
	say := func(format string, args ...any) {
		printing.Lock()
		defer printing.Unlock()
		fmt.Fprintf(stdout, format, args...)
	}
	say("Open http://%s/ in a few tabs. Ctrl-C stops the cluster.\n", localAddress(front))
	printFleet(stdout, fleet)
	say("`kill -9 PID` crashes one and `kill PID` drains it. Replays are in %s.\n", filepath.Join(config.Data, "replays"))
	var beside sync.WaitGroup
	for _, p := range fleet.All() {
		beside.Go(func() { keepRunning(ctx, p, say) })
	}
	if o.bots > 0 {
		beside.Go(func() { runDemoBots(ctx, localAddress(front), land, o.bots, log) })
	}
	beside.Wait()
	return fleet.Stop()
}

func printFleet(stdout io.Writer, fleet *localfleet.Fleet) {
	table := tabwriter.NewWriter(stdout, 0, 0, 2, ' ', 0)
	for _, p := range fleet.All() {
		fmt.Fprintf(table, "  %s\tpid %d\t%s\n", p.Name, p.Status().PID, whereIs(p.Status()))
	}
	_ = table.Flush()
}

func whereIs(status localfleet.Status) string {
	if status.Admin != "" {
		return "http://" + status.Admin + "/"
	}
	return "nats://" + status.Addr
}

func keepRunning(ctx context.Context, p *localfleet.Process, say func(string, ...any)) {
	for {
		state, err := p.Wait(ctx)
		if err != nil {
			return
		}
		say("%s has ended (%v), and starts again in %v.\n", p.Name, state, restartAfter)
		select {
		case <-ctx.Done():
			return
		case <-time.After(restartAfter):
		}
		if err := p.Start(ctx); err == nil {
			say("%s is back: pid %d, %s\n", p.Name, p.Status().PID, whereIs(p.Status()))
		} else if ctx.Err() == nil {
			say("%v\n", err)
		}
	}
}
