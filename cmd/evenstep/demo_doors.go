package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/ingress"
	"github.com/evenstep/evenstep/internal/localfleet"
)

// demoDoors are the demo's sockets. Each may be nil: a game node has only admin.
type demoDoors struct {
	game, admin, tutorial net.Listener
	lane                  net.PacketConn
}

// open must be followed by close, also after an error.
func (d *demoDoors) open(ctx context.Context, o demoOptions, players bool) (err error) {
	if players {
		if err := checkAddress("--listen", o.listen); err != nil {
			return err
		}
		game, lane, err := ingress.Listen(ctx, o.listen)
		if err != nil {
			return explainListen("--listen", o.listen, err)
		}
		d.game, d.lane = game, lane
	}
	if o.admin != "" {
		d.admin, err = listenForFlag("--admin", o.admin)
	}
	if err == nil && o.legacy != "" {
		d.tutorial, err = listenForFlag("--legacy", o.legacy)
	}
	return err
}

func (d *demoDoors) close() {
	for _, door := range []io.Closer{d.game, d.lane, d.admin, d.tutorial} {
		if door != nil {
			_ = door.Close()
		}
	}
}

func (d *demoDoors) announce(stdout io.Writer, o demoOptions, node string) {
	if o.tethered {
		localfleet.Report(stdout, localfleet.Status{Ready: true, Addr: localAddress(d.game), Admin: localAddress(d.admin)})
		return
	}
	if d.game != nil {
		fmt.Fprintf(stdout, "Open http://%s/ in a few tabs. Ctrl-C stops the server.\n", localAddress(d.game))
	} else {
		fmt.Fprintf(stdout, "%s has joined the cluster. Ctrl-C drains it.\n", node)
	}
	if d.admin != nil {
		fmt.Fprintf(stdout, "The console is at http://%s/\n", localAddress(d.admin))
	}
	if d.tutorial != nil {
		fmt.Fprintf(stdout, "Unity-tutorial clients connect to %s, with the %s codec.\n", localAddress(d.tutorial), o.legacyCodec)
	}
}

// limits makes room for the bots, which all share an address. On loopback so does
// everyone else, `evenstep load` included.
func (d *demoDoors) limits(bots int) evenstep.Limits {
	const connections, perAddress = 20_000, 256
	for _, door := range []net.Listener{d.game, d.tutorial} {
		if door != nil && !isLoopback(door.Addr()) {
			return evenstep.Limits{Connections: connections, ConnectionsPerAddress: perAddress + bots}
		}
	}
	return evenstep.Limits{Connections: connections, ConnectionsPerAddress: connections}
}

func isLoopback(addr net.Addr) bool { return addr.(*net.TCPAddr).IP.IsLoopback() }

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

// localAddress is where this machine reaches ln, or "" for nil.
func localAddress(ln net.Listener) string {
	if ln == nil {
		return ""
	}
	addr := ln.Addr().(*net.TCPAddr)
	if addr.IP.IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", strconv.Itoa(addr.Port))
	}
	return addr.String()
}
