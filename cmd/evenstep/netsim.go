package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
)

func newNetsimCommand() *cobra.Command {
	var (
		config proxyConfig
		link   linkFlags
	)
	cmd := &cobra.Command{
		Use:   "netsim --to ADDR",
		Short: "Put a bad network between a client and its server",
		Long: `Forward TCP and UDP from one port to a server, across a simulated network.

Point any client at --listen. Each client IP address gets a link of its own, whose
capacity its connections and datagrams share. Flags override the preset's figures.
The presets are our own estimates, not measurements.`,
		Example: `  evenstep netsim --to 127.0.0.1:7470 --preset subway
  evenstep netsim --to 127.0.0.1:7470 --rtt 100ms --jitter 20ms --loss 5% --down 2mbit
  evenstep netsim --to 127.0.0.1:7470 --up lte.up --down lte.down --move-every 30s`,
		Args: onlyFlags,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if config.profile, err = link.profile(cmd); err != nil {
				return err
			}
			p, err := openProxy(config, cmd.OutOrStdout())
			if err != nil {
				return err
			}
			p.run(cmd.Context())
			return nil
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&config.listen, "listen", "127.0.0.1:7480", "take TCP and UDP on this `address`")
	flags.StringVar(&config.to, "to", "", "forward to the server at this `address` (required)")
	link.register(cmd)
	flags.DurationVar(&config.rebindEvery, "rebind-every", 0, "change the UDP source port that the server sees, this often")
	flags.DurationVar(&config.moveEvery, "move-every", 0, "also silence open connections for good, as from Wi-Fi to cellular, this often")
	flags.Uint64Var(&config.seed, "seed", 1, "the first link's seed; each later link takes the next number")
	flags.BoolVar(&config.separate, "separate", false, "give each connection and UDP source port a link of its own")
	flags.IntVar(&config.maxClients, "max-clients", 256, "refuse clients beyond this many links")
	flags.IntVar(&config.maxSockets, "max-sockets", 1000, "refuse clients beyond this many sockets: two a connection, one a UDP source port")
	flags.DurationVar(&config.idle, "idle", 2*time.Minute, "forget a connection, UDP source port or link that is unused for this long")
	flags.DurationVar(&config.statsEvery, "stats-every", 5*time.Second, "print statistics this often; 0 prints them only at exit")
	return cmd
}

// minPeriod keeps a mistyped unit from spinning a core.
const minPeriod = 10 * time.Millisecond

func (c *proxyConfig) check() error {
	switch {
	case c.to == "":
		return errors.New("netsim needs --to, the server's address, as in `evenstep netsim --to 127.0.0.1:7470`")
	case c.maxClients < 1:
		return fmt.Errorf("--max-clients is %d; use 1 or more", c.maxClients)
	case c.maxSockets < 2:
		return fmt.Errorf("--max-sockets is %d; use 2 or more", c.maxSockets)
	case c.idle < minPeriod:
		return fmt.Errorf("--idle is %v; use %v or more", c.idle, minPeriod)
	}
	for _, f := range []struct {
		name   string
		period time.Duration
	}{{"stats-every", c.statsEvery}, {"rebind-every", c.rebindEvery}, {"move-every", c.moveEvery}} {
		if f.period != 0 && f.period < minPeriod {
			return fmt.Errorf("--%s is %v; use %v or more, or 0 for never", f.name, f.period, minPeriod)
		}
	}
	return nil
}
