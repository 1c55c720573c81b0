package evenstep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"time"

	"github.com/evenstep/evenstep/internal/admit"
	"github.com/evenstep/evenstep/internal/ingress"
	"github.com/evenstep/evenstep/internal/lane"
	"github.com/evenstep/evenstep/internal/metrics"
	"github.com/evenstep/evenstep/internal/socket"
	"github.com/evenstep/evenstep/internal/transport"
	"github.com/evenstep/evenstep/wire"
)

// ListenAndServe calls [Server.Serve] on the TCP address, and
// [Server.ServeLane] on the same UDP port. A node of a cluster that is no gateway
// has no players to listen for, and only runs until ctx ends.
func (srv *Server) ListenAndServe(ctx context.Context, addr string) error {
	if err := srv.start(); err != nil {
		return err
	}
	if n := srv.node; n != nil && !n.Self.Gateway {
		select {
		case <-ctx.Done():
		case <-srv.leaving.Done():
		}
		return srv.finishServing(ctx)
	}
	ln, packets, err := ingress.Listen(ctx, addr)
	if err != nil {
		return fmt.Errorf("evenstep: %w", err)
	}
	if srv.ServeLane(packets) != nil {
		_ = packets.Close() // another socket serves the lane already
	}
	srv.log.Info("listening", "address", ln.Addr().String())
	return srv.Serve(ctx, ln)
}

// Serve serves frames, TLS, WebSocket and Config.HTTP on ln, and closes it.
// When ctx ends it drains the server as [Server.Shutdown] does, within
// Config.ShutdownTimeout. A node of a cluster first moves its rooms and lets its
// matches finish. It returns nil after a complete drain. A server may serve
// several listeners at once.
func (srv *Server) Serve(ctx context.Context, ln net.Listener) error {
	stop := func() { _ = ln.Close() }
	defer stop()
	if err := srv.start(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, stop)()
	defer context.AfterFunc(srv.leaving, stop)()

	var pause time.Duration
	for {
		raw, err := ln.Accept()
		switch {
		case err == nil:
			pause = 0
			srv.accept(raw)
		case ctx.Err() != nil || srv.leaving.Err() != nil:
			return srv.finishServing(ctx)
		case errors.Is(err, net.ErrClosed):
			return fmt.Errorf("evenstep: the listener was closed: %w", err)
		default:
			// Usually the process is out of descriptors, which passes.
			srv.log.Sample(slog.LevelError, "accepting failed", "error", err)
			pause = min(max(2*pause, 5*time.Millisecond), time.Second)
			time.Sleep(pause)
		}
	}
}

func (srv *Server) finishServing(ctx context.Context) error {
	srv.leave()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), srv.config.ShutdownTimeout)
	defer cancel()
	_ = srv.Shutdown(ctx)
	<-srv.drained // an earlier Shutdown may have been given longer
	return srv.shutdownErr
}

func (srv *Server) accept(raw net.Conn) {
	peer := ingress.Address(raw.RemoteAddr().String())
	ticket := srv.admit(peer)
	if ticket == nil {
		_ = raw.Close()
		return
	}
	socket.Tune(raw)
	go srv.greet(&ingress.Conn{Conn: raw, Client: peer}, ticket)
}

// admit returns nil if the connection must be closed without a word.
func (srv *Server) admit(addr netip.Addr) *admit.Ticket {
	ticket := srv.gate.Enter(srv.subscriber(addr))
	if ticket == nil {
		metrics.Count(srv.metrics.Closed, wire.ErrServerFull)
	}
	return ticket
}

// subscriber returns the address to count under, which is none for a proxy: it
// speaks for many.
func (srv *Server) subscriber(addr netip.Addr) netip.Addr {
	if srv.proxies().Trusts(addr) {
		return netip.Addr{}
	}
	return addr
}

func (srv *Server) proxies() ingress.Proxies { return srv.config.TrustedProxies }

// greet finds out what a new connection speaks and hands it on. Its goroutine
// then ends, and with it the stack that a TLS handshake grew.
func (srv *Server) greet(in *ingress.Conn, ticket *admit.Ticket) {
	raw, peer := in.Conn, in.Client
	deadline := time.Now().Add(srv.config.LoginTimeout)
	if ticket.Refusal != nil {
		deadline = time.Now().Add(socket.Linger)
	}
	_ = raw.SetDeadline(deadline)
	stop := context.AfterFunc(srv.draining, func() { _ = raw.Close() })
	err := in.Sniff(srv.proxies(), srv.config.TLS)
	stop()
	if err != nil {
		srv.failGreeting(in, err)
		ticket.Leave()
		return
	}
	if in.Client != peer {
		ticket.Leave()
		if ticket = srv.admit(in.Client); ticket == nil {
			_ = raw.Close()
			return
		}
	}
	_ = raw.SetDeadline(time.Time{})
	if in.HTTP {
		srv.web.serve(srv, &webConn{Conn: in, ticket: ticket})
		return
	}
	a := arrival{transport: "tcp", addr: in.Client, port: tcpPort(raw.LocalAddr()), ticket: ticket, deadline: deadline, refusal: srv.refusePlaintext(in)}
	if in.TLS != nil {
		a.transport = "tls"
	}
	if described, ok := raw.(transport.Described); ok {
		var encrypted bool
		if a.transport, encrypted = described.Transport(); encrypted {
			a.refusal = nil
		}
	}
	if page, ok := raw.(transport.FromPage); ok && page.Request() != nil {
		a.refusal = cmp.Or(a.refusal, srv.refuseOrigin(page.Request(), a.addr))
	}
	if datagrams, ok := raw.(transport.Datagrams); ok {
		carrier := &transport.Carrier{Datagrams: datagrams}
		go carrier.Serve(func(packet []byte) { srv.receiveDatagram(packet, lane.Addr{Via: carrier}) })
	}
	srv.open(srv.poller.Stream(in.Conn, in.Early), a)
}

func tcpPort(addr any) uint16 {
	if tcp, ok := addr.(*net.TCPAddr); ok {
		return uint16(tcp.Port)
	}
	return 0
}

func (srv *Server) refusePlaintext(in *ingress.Conn) *wire.Error {
	if srv.config.TLS != nil && in.TLS == nil && !srv.config.AllowPlaintext {
		return wire.ErrTLSRequired
	}
	return nil
}

func (srv *Server) failGreeting(in *ingress.Conn, err error) {
	reason := wire.ErrProtocol
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		reason = wire.ErrTimeout
	case errors.Is(err, io.EOF), errors.As(err, new(*net.OpError)):
		reason = wire.ErrDisconnected // health checks do this all day
	default:
		srv.log.Sample(slog.LevelWarn, "connection refused", "address", in.Client, "error", err)
	}
	metrics.Count(srv.metrics.Closed, reason)
	_ = in.Close()
}
