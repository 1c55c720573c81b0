package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/console"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/examples/demo"
	"github.com/evenstep/evenstep/internal/broker"
	"github.com/evenstep/evenstep/internal/localfleet"
	"github.com/evenstep/evenstep/transport/legacy"
)

const defaultDemoAddress = "127.0.0.1:7470"

var legacyCodecs = map[string]legacy.Codec{"text": legacy.Text, "bytes": legacy.Bytes}

func newDemoCommand() *cobra.Command {
	var options demoOptions
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Serve an open world in which browser tabs and bots walk about, chat and fight",
		Long: `Serve an open world in which browser tabs and bots walk about, chat and fight.

One TCP port serves the page, WebSocket and raw frames, and the same UDP port the
datagram lane. Ctrl-C or SIGTERM drains the server.

It is a cluster of one, on a NATS server of its own. With --nats it is a node of
a fleet, whose nodes must share the folder of --data.
` + natsHelp,
		Example: `  evenstep demo
  evenstep demo --listen :7470 --bots 30 --admin 127.0.0.1:7471
  evenstep demo --map dungeon.tmx
  evenstep demo --role game --nats nats://127.0.0.1:4222`,
		Args: onlyFlags,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			if options.tethered {
				ctx = localfleet.Tether(ctx)
			}
			if options.role == "game" && !cmd.Flags().Changed("bots") {
				options.bots = 0
			}
			return options.run(ctx, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.listen, "listen", defaultDemoAddress, "serve the game on this `address`; port 0 picks a free one")
	flags.StringVar(&options.admin, "admin", "", "serve the console, /metrics and the probes on this `address`; beyond loopback it needs EVENSTEP_ADMIN_TOKEN (default: none)")
	flags.StringVar(&options.data, "data", "", "keep the guests' key, wallets, mail and replays in this `folder` (default: evenstep/demo in your configuration folder)")
	flags.StringVar(&options.legacy, "legacy", "", "serve Unity-tutorial clients on this `address` (default: none)")
	flags.StringVar(&options.legacyCodec, "legacy-codec", "text", "the `codec` of those clients: text or bytes")
	flags.IntVar(&options.bots, "bots", 200, "how many bots play")
	options.addGameFlags(cmd)
	options.addNodeFlags(cmd)
	return cmd
}

func (o demoOptions) run(ctx context.Context, stdout, stderr io.Writer) error {
	if err := o.checkGame(); err != nil {
		return err
	}
	if _, known := legacyCodecs[o.legacyCodec]; !known {
		return fmt.Errorf("--legacy-codec is %q; it must be text or bytes", o.legacyCodec)
	}
	dir, err := o.dataFolder("demo")
	if err != nil {
		return err
	}
	place, err := o.node(dir)
	if err != nil {
		return err
	}
	config := demo.Config{FightTime: o.fightTime, SeatHold: o.seatHold}
	if config.Land, err = o.land(); err != nil {
		return err
	}
	var doors demoDoors
	defer doors.close()
	if err := doors.open(ctx, o, place.Role != cluster.Game); err != nil {
		return err
	}
	log := slog.New(slog.NewTextHandler(stderr, nil))
	key, err := openDemoData(dir, &config, log)
	if err != nil {
		return err
	}

	game := demo.New(config)
	srv := evenstep.NewServer(evenstep.Config{Auth: evenstep.Guests(key), HTTP: game.Handler(), Logger: log, Limits: doors.limits(o.bots)})
	if doors.admin != nil {
		admin, err := console.Open(srv, console.Config{Listener: doors.admin, Token: os.Getenv("EVENSTEP_ADMIN_TOKEN"), Announce: demo.Announcement})
		if err != nil {
			return fmt.Errorf("--admin, with the token in EVENSTEP_ADMIN_TOKEN: %w", err)
		}
		defer admin.Close()
	}
	node, err := cluster.Join(ctx, srv, place)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil
	case errors.Is(err, broker.ErrStoreInUse):
		return fmt.Errorf("another demo is using %s; choose another folder with --data", dir)
	case err != nil:
		return err
	}
	game.Host(srv)
	game.HostServices(node)
	if doors.lane != nil {
		if err := srv.ServeLane(doors.lane); err != nil {
			return err
		}
	}
	doors.announce(stdout, o, node.Name())
	return o.serve(ctx, srv, &doors, game, config.Land, log)
}

func (o demoOptions) serve(ctx context.Context, srv *evenstep.Server, doors *demoDoors, game *demo.Game, land *demo.Land, log *slog.Logger) error {
	var beside sync.WaitGroup
	defer beside.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if doors.tutorial != nil {
		beside.Go(func() {
			config := legacy.Config{Codec: legacyCodecs[o.legacyCodec], Routes: demo.LegacyRoutes(), Echo: "Echo", Logger: log}
			if err := legacy.Serve(ctx, srv, doors.tutorial, config); err != nil && ctx.Err() == nil {
				log.Error("the legacy address failed", "error", err)
			}
		})
	}
	if o.noModule {
		_ = game.SetModule(nil) // which fails, as browsers are then told
	} else {
		beside.Go(func() { buildDemoModule(ctx, game, log) })
	}
	if o.bots > 0 {
		beside.Go(func() { runDemoBots(ctx, localAddress(doors.game), land, o.bots, log) })
	}
	if doors.game == nil {
		return srv.ListenAndServe(ctx, "") // a game node listens for no players
	}
	return srv.Serve(ctx, doors.game)
}

func (o demoOptions) land() (*demo.Land, error) {
	if o.mapFile == "" {
		return demo.Vale(), nil
	}
	land, err := demo.LoadLand(o.mapFile)
	if err != nil {
		return nil, fmt.Errorf("--map: %w", err)
	}
	return land, nil
}

func runDemoBots(ctx context.Context, addr string, land *demo.Land, count int, log *slog.Logger) {
	logged := 0
	_, err := evensteptest.Bots{
		Count:  count,
		Ramp:   time.Duration(count) * loginSpacing,
		Config: func(int) client.Config { return client.Config{URL: addr} },
		Play:   land.Stroll,
		Progress: func(r evensteptest.Report) {
			if r.Errors > logged && ctx.Err() == nil {
				logged = r.Errors
				log.Warn("bots have had errors", "causes", r.Causes)
			}
		},
	}.Run(ctx)
	if err != nil {
		log.Error("the bots did not start", "error", err)
	}
}
