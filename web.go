package evenstep

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/admit"
	"github.com/evenstep/evenstep/internal/ingress"
	"github.com/evenstep/evenstep/internal/metrics"
	"github.com/evenstep/evenstep/wire"
)

// ServeHTTP upgrades WebSocket requests, on any path, and passes the others to
// Config.HTTP. Use it to mount the server in an http.Server of your own, and
// call [Server.Shutdown] beside that one's.
func (srv *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := srv.start(); err != nil {
		srv.log.Sample(slog.LevelError, "the server cannot start", "error", err)
		http.Error(w, "the game server is misconfigured; see its log", http.StatusInternalServerError)
		return
	}
	own, _ := r.Context().Value(webConnKey{}).(*webConn)
	if own != nil {
		r = r.WithContext(r.Context())
		r.TLS, r.RemoteAddr = own.TLS, own.remoteAddr()
	}
	switch {
	case strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		srv.upgrade(w, r, own)
	case srv.httpCalls.owns(r):
		srv.serveCall(w, r, own)
	case own != nil && own.ticket.Refusal != nil:
		srv.refuseRequest(w, http.StatusServiceUnavailable, own.ticket.Refusal)
	case own != nil && srv.refusePlaintext(own.Conn) != nil:
		srv.refuseRequest(w, http.StatusForbidden, wire.ErrTLSRequired)
	default:
		srv.config.HTTP.ServeHTTP(w, r)
	}
}

func (srv *Server) refuseRequest(w http.ResponseWriter, status int, reason *wire.Error) {
	metrics.Count(srv.metrics.Closed, reason)
	w.Header().Set("Connection", "close")
	http.Error(w, reason.Error(), status)
}

func (srv *Server) refuseOrigin(r *http.Request, addr netip.Addr) *wire.Error {
	if ingress.Origins(srv.config.Origins).Allows(r) {
		return nil
	}
	srv.log.Sample(slog.LevelWarn, "origin refused; list it in Config.Origins if it is yours", "origin", r.Header.Get("Origin"), "address", addr)
	return wire.ErrProtocol.With("cause", "origin")
}

func (srv *Server) upgrade(w http.ResponseWriter, r *http.Request, own *webConn) {
	a := arrival{
		transport: "websocket",
		addr:      srv.proxies().Client(ingress.Address(r.RemoteAddr), r.Header, srv.config.ForwardedHeader),
		port:      tcpPort(r.Context().Value(http.LocalAddrContextKey)),
		deadline:  time.Now().Add(srv.config.LoginTimeout),
	}
	if refusal := srv.refuseOrigin(r, a.addr); refusal != nil {
		srv.refuseRequest(w, http.StatusForbidden, refusal)
		return
	}
	if own != nil {
		own.ticket.Leave() // it is counted again, under the forwarded address
		a.refusal = srv.refusePlaintext(own.Conn)
	}
	// Otherwise a refusal travels in a frame, since a page cannot read the
	// status of a failed upgrade.
	if a.ticket = srv.admit(a.addr); a.ticket == nil {
		w.Header().Set("Connection", "close")
		http.Error(w, wire.ErrServerFull.Error(), http.StatusServiceUnavailable)
		return
	}
	stream, err := srv.upgrader.Upgrade(w, r)
	if err != nil {
		a.ticket.Leave()
		metrics.Count(srv.metrics.Closed, wire.ErrProtocol)
		srv.log.Sample(slog.LevelWarn, "WebSocket upgrade failed", "address", a.addr, "error", err)
		return
	}
	srv.open(stream, a)
}

// A webConn is an HTTP connection on the server's own port.
type webConn struct {
	*ingress.Conn
	ticket *admit.Ticket
}

type webConnKey struct{}

func (c *webConn) Close() error {
	c.ticket.Leave()
	return c.Conn.Close()
}

func (c *webConn) remoteAddr() string {
	if peer := c.RemoteAddr().String(); ingress.Address(peer) == c.Client {
		return peer
	}
	return net.JoinHostPort(c.Client.String(), "0")
}

// A webServer serves the HTTP on the server's own port. It starts with the
// first request.
type webServer struct {
	once     sync.Once
	listener *ingress.Listener // nil if shutdown came first
	http     *http.Server
}

func (w *webServer) serve(srv *Server, c *webConn) {
	w.once.Do(func() {
		w.listener = ingress.NewListener()
		w.http = &http.Server{
			Handler:           srv,
			ReadHeaderTimeout: srv.config.LoginTimeout,
			ReadTimeout:       time.Minute,
			WriteTimeout:      10 * time.Minute,
			IdleTimeout:       30 * time.Second,
			MaxHeaderBytes:    32 << 10,
			ErrorLog:          slog.NewLogLogger(srv.log.Handler(), slog.LevelWarn),
			ConnContext: func(ctx context.Context, c net.Conn) context.Context {
				return context.WithValue(ctx, webConnKey{}, c)
			},
		}
		go func() { _ = w.http.Serve(w.listener) }() // ends only by shutdown
	})
	if w.listener == nil {
		_ = c.Close()
		return
	}
	w.listener.Offer(c)
}

func (w *webServer) shutdown(ctx context.Context) {
	w.once.Do(func() {})
	if w.http == nil {
		return
	}
	// A download that lingers must not make a clean drain look failed.
	ctx, cancel := stepContext(ctx)
	defer cancel()
	if w.http.Shutdown(ctx) != nil {
		_ = w.http.Close()
	}
}
