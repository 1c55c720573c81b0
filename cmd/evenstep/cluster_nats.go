package main

import (
	"bytes"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/evenstep/evenstep/internal/broker"
	"github.com/evenstep/evenstep/internal/localfleet"
)

// newNATSServerCommand is one of the NATS servers that `evenstep cluster` starts.
func newNATSServerCommand() *cobra.Command {
	var config broker.ServerConfig
	var tethered bool
	cmd := &cobra.Command{
		Use: "nats-server", Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			if tethered {
				ctx = localfleet.Tether(ctx)
			}
			config.Token, config.Logger = os.Getenv(localfleet.TokenVariable), slog.New(slog.NewTextHandler(withoutRedials{cmd.ErrOrStderr()}, nil))
			server, err := broker.Serve(config)
			if err != nil {
				return err
			}
			defer server.Close()
			var last localfleet.Status
			for tick := time.Tick(100 * time.Millisecond); ; {
				if now := (localfleet.Status{Ready: last.Ready || server.Healthy(), Addr: server.Addr(), Leads: server.Leads()}); now != last {
					last = now
					localfleet.Report(cmd.OutOrStdout(), now)
				}
				select {
				case <-ctx.Done():
					return nil
				case <-tick:
				}
			}
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&config.Name, "name", "", "its name among its peers")
	flags.StringVar(&config.Dir, "data", "", "its store")
	flags.StringVar(&config.Listen, "listen", "", "the address for clients")
	flags.StringVar(&config.Route, "route", "", "the address for its peers")
	flags.StringSliceVar(&config.Peers, "peers", nil, "their addresses")
	flags.BoolVar(&tethered, "tethered", false, "exit when standard input ends")
	return cmd
}

// withoutRedials leaves out the eight lines a second that say that a peer is down,
// which `evenstep cluster` has said once.
type withoutRedials struct{ io.Writer }

func (w withoutRedials) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("Error trying to connect to route")) {
		return len(line), nil
	}
	return w.Writer.Write(line)
}
