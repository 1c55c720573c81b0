package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/examples/demo"
	"github.com/evenstep/evenstep/internal/ingress"
	"github.com/evenstep/evenstep/transport/legacy"
)

const (
	defaultDemoAddress = "127.0.0.1:7470"
	maxDemoBots        = 10_000
)

type demoOptions struct {
	listen, admin, data string
	legacy, legacyCodec string
	mapFile             string
	bots                int
}

func newDemoCommand() *cobra.Command {
	var options demoOptions
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Serve an open world in which browser tabs and bots walk about, chat and fight",
		Long: `Serve an open world in which browser tabs and bots walk about, chat and fight.

One TCP port serves the page, WebSocket and raw frames, and the same UDP port the
datagram lane. Ctrl-C or SIGTERM drains the server.`,
		Example: `  evenstep demo
  evenstep demo --listen :7470 --bots 30 --admin 127.0.0.1:7471
  evenstep demo --map dungeon.tmx`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return options.run(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.listen, "listen", defaultDemoAddress, "serve the game on this `address`; port 0 picks a free one")
	flags.StringVar(&options.admin, "admin", "", "serve /metrics and /healthz on this `address` (default: none)")
	flags.StringVar(&options.data, "data", "", "keep the guests' key and the replays in this `folder` (default: evenstep/demo in your configuration folder)")
	flags.StringVar(&options.legacy, "legacy", "", "serve Unity-tutorial clients on this `address` (default: none)")
	flags.StringVar(&options.legacyCodec, "legacy-codec", "text", "the `codec` of those clients: text or bytes")
	flags.StringVar(&options.mapFile, "map", "", "play on this Tiled or Moving AI map `file` (default: the demo's own)")
	flags.IntVar(&options.bots, "bots", 200, "how many bots play")
	return cmd
}

func (o demoOptions) run(ctx context.Context, stdout, stderr io.Writer) error {
	if o.bots < 0 || o.bots > maxDemoBots {
		return fmt.Errorf("--bots is %d; it must be from 0 to %d", o.bots, maxDemoBots)
	}
	codec, known := map[string]legacy.Codec{"text": legacy.Text, "bytes": legacy.Bytes}[o.legacyCodec]
	if !known {
		return fmt.Errorf("--legacy-codec is %q; it must be text or bytes", o.legacyCodec)
	}
	if err := checkAddress("--listen", o.listen); err != nil {
		return err
	}
	land, err := o.land()
	if err != nil {
		return err
	}
	game, lane, err := ingress.Listen(ctx, o.listen)
	if err != nil {
		return explainListen("--listen", o.listen, err)
	}
	defer game.Close()
	defer lane.Close()
	var admin net.Listener
	if o.admin != "" {
		if admin, err = listenForFlag("--admin", o.admin); err != nil {
			return err
		}
		defer admin.Close()
	}
	var tutorial net.Listener
	exposed := game.Addr()
	if o.legacy != "" {
		if tutorial, err = listenForFlag("--legacy", o.legacy); err != nil {
			return err
		}
		defer tutorial.Close()
		if !tutorial.Addr().(*net.TCPAddr).IP.IsLoopback() {
			exposed = tutorial.Addr()
		}
	}
	log := slog.New(slog.NewTextHandler(stderr, nil))
	key, replays, err := o.openData(log)
	if err != nil {
		return err
	}

	town := demo.New(land, replays)
	srv := evenstep.NewServer(evenstep.Config{
		Auth: evenstep.Guests(key), HTTP: town.Handler(), Logger: log, Limits: demoLimits(exposed, o.bots),
	})
	town.Host(srv)
	if err := srv.ServeLane(lane); err != nil {
		return err
	}
	fmt.Fprintf(stdout, "Open http://%s/ in a few tabs. Ctrl-C stops the server.\n", localAddress(game))
	if admin != nil {
		fmt.Fprintf(stdout, "Metrics are at http://%s/metrics\n", localAddress(admin))
		// It outlasts the drain, during which /healthz has something to say.
		web := &http.Server{Handler: srv.Admin(), ReadHeaderTimeout: 10 * time.Second}
		defer web.Close()
		go func() {
			if err := web.Serve(admin); !errors.Is(err, http.ErrServerClosed) {
				log.Error("the admin address failed", "error", err)
			}
		}()
	}

	var beside sync.WaitGroup
	defer beside.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if tutorial != nil {
		fmt.Fprintf(stdout, "Unity-tutorial clients connect to %s, with the %s codec.\n", localAddress(tutorial), o.legacyCodec)
		beside.Go(func() {
			config := legacy.Config{Codec: codec, Routes: demo.LegacyRoutes(), Echo: "Echo", Logger: log}
			if err := legacy.Serve(ctx, srv, tutorial, config); err != nil && ctx.Err() == nil {
				log.Error("the legacy address failed", "error", err)
			}
		})
	}
	beside.Go(func() { buildDemoModule(ctx, town, log) })
	if o.bots > 0 {
		beside.Go(func() { runDemoBots(ctx, localAddress(game), land, o.bots, log) })
	}
	return srv.Serve(ctx, game)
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

func listenForFlag(flag, addr string) (net.Listener, error) {
	if err := checkAddress(flag, addr); err != nil {
		return nil, err
	}
	// Heartbeats do the work of TCP's keep-alive.
	ln, err := (&net.ListenConfig{KeepAlive: -1}).Listen(context.Background(), "tcp", addr)
	return ln, explainListen(flag, addr, err)
}

// checkAddress also refuses an empty address, which would mean every interface.
func checkAddress(flag, addr string) error {
	if _, _, err := net.SplitHostPort(addr); err != nil {
		return fmt.Errorf("%s is %q; it must be host:port or :port", flag, addr)
	}
	return nil
}

func explainListen(flag, addr string, err error) error {
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("cannot listen on %s (%s: %w); choose another address with %s", addr, failure.Net, failure.Err, flag)
	}
	return err
}

// localAddress is where this machine reaches ln.
func localAddress(ln net.Listener) string {
	addr := ln.Addr().(*net.TCPAddr)
	if addr.IP.IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", strconv.Itoa(addr.Port))
	}
	return addr.String()
}

// demoLimits makes room for the bots, which all share an address. On loopback
// so does everyone else, `evenstep load` included.
func demoLimits(addr net.Addr, bots int) evenstep.Limits {
	const connections, perAddress = 20_000, 256
	if addr.(*net.TCPAddr).IP.IsLoopback() {
		return evenstep.Limits{Connections: connections, ConnectionsPerAddress: connections}
	}
	return evenstep.Limits{Connections: connections, ConnectionsPerAddress: perAddress + bots}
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
