package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/examples/demo"
)

// loginSpacing starts 500 bots a second, which no listener's backlog minds.
const loginSpacing = 2 * time.Millisecond

type loadOptions struct {
	addr           string
	clients        int
	duration, ramp time.Duration
	json, fight    bool
}

func newLoadCommand() *cobra.Command {
	var options loadOptions
	cmd := &cobra.Command{
		Use:   "load",
		Short: "Play a running demo with many bots, and report how it held up",
		Long: `Play a running demo with many bots over real sockets, and report how it held up.

Each bot logs in as a guest, joins the world, moves every 2 seconds on average
and sometimes chats. Moves and updates take the datagram lane where there is one.
A round trip is that of a request to the world, which follows each move.
Progress goes to standard error. Ctrl-C ends the run early, with a report.

The command fails only if no bot could connect. Other errors are in the report.`,
		Example: `  evenstep load --clients 1000 --duration 30s
  evenstep load --addr ws://127.0.0.1:7470 --json`,
		Args: onlyFlags,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flags().Changed("ramp") {
				options.ramp = min(time.Duration(options.clients)*loginSpacing, options.duration/2)
			}
			return options.run(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.addr, "addr", defaultDemoAddress, "the demo's `address`: host:port, or a tcp, tls, ws or wss URL")
	flags.IntVar(&options.clients, "clients", 100, "how many bots play")
	flags.DurationVar(&options.duration, "duration", 10*time.Second, "the length of the run, ramp included")
	flags.DurationVar(&options.ramp, "ramp", 0, "the time over which bots start (default: 500 a second, within half the run)")
	flags.BoolVar(&options.fight, "fight", false, "have every tenth bot fight as well")
	flags.BoolVar(&options.json, "json", false, "print the report as one JSON object")
	return cmd
}

// maxLoadClients is about how many ports one address has for one server.
const maxLoadClients = 60_000

func (o loadOptions) run(ctx context.Context, stdout, stderr io.Writer) error {
	switch {
	case o.clients < 1 || o.clients > maxLoadClients:
		return fmt.Errorf("--clients is %d; it must be from 1 to %d", o.clients, maxLoadClients)
	case o.duration <= 0:
		return fmt.Errorf("--duration is %v; it must be a positive time, such as 30s", o.duration)
	case o.ramp < 0 || o.ramp >= o.duration:
		return fmt.Errorf("--ramp is %v; it must be from 0 to less than the --duration of %v", o.ramp, o.duration)
	}
	if err := checkServerAddress(o.addr); err != nil {
		return err
	}
	play := demo.Hurry
	if o.fight {
		play = demo.HurryAndFight
	}
	report, err := evensteptest.Bots{
		Count: o.clients, Ramp: o.ramp, Duration: o.duration,
		Config:   func(int) client.Config { return client.Config{URL: o.addr} },
		Play:     play,
		Progress: func(r evensteptest.Report) { printLoadProgress(stderr, r, o.clients) },
	}.Run(ctx)
	if err != nil {
		return err
	}
	if o.json {
		err = printLoadJSON(stdout, report, o.clients)
	} else if report.Connected > 0 {
		err = printLoadSummary(stdout, report, o.clients)
	}
	if report.Connected == 0 {
		why := "interrupted"
		if causes := causesByCount(report); len(causes) > 0 {
			why = causes[0]
		}
		return fmt.Errorf("no client could connect to %s (%s); --addr must name a running `evenstep demo`", o.addr, why)
	}
	return err
}
