package quic

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
	"github.com/quic-go/webtransport-go"
)

// openTimeout is how long a client has, after the handshake, to open its stream.
const openTimeout = 10 * time.Second

// Config configures a listener.
type Config struct {
	// TLS gives the certificate, and is required. Its NextProtos are ignored.
	TLS *tls.Config
	// MaxHandshakes caps the connections that the server has yet to accept and
	// count against its own limits. One address may hold a quarter of them.
	// The default is 1,024.
	MaxHandshakes int
}

// Listen serves QUIC and WebTransport, at any path, on the UDP address. That
// cannot be the port of the server's own datagram lane.
//
// Connections outlive the listener's Close. The port is free again when the
// last of them has closed.
func Listen(addr string, config Config) (net.Listener, error) {
	socket, err := net.ListenPacket("udp", addr)
	if err != nil {
		return nil, fmt.Errorf("quic: %w", err)
	}
	return NewListener(socket, config)
}

// NewListener is [Listen] on the caller's socket, which it closes.
func NewListener(socket net.PacketConn, config Config) (net.Listener, error) {
	if err := config.check(); err != nil {
		_ = socket.Close()
		return nil, err
	}
	gate := newGate(cmp.Or(config.MaxHandshakes, 1024))
	l := &listener{
		ready: make(chan net.Conn),
		transport: &quic.Transport{
			Conn:                socket,
			StatelessResetKey:   resetKey(config.TLS, socket.LocalAddr()),
			VerifySourceAddress: gate.wantsProof,
			ConnContext:         gate.enter,
		},
	}
	var err error
	if l.handshakes, err = l.transport.Listen(withProtocols(config.TLS), settings()); err != nil {
		_, _ = l.transport.Close(), socket.Close()
		return nil, fmt.Errorf("quic: %w", err)
	}
	l.open, l.stop = context.WithCancel(context.Background())
	l.web = &webtransport.Server{
		H3: &http3.Server{Handler: http.HandlerFunc(l.upgrade), MaxHeaderBytes: 16 << 10},
		// The server checks the origin, so that it can give its reason.
		CheckOrigin: func(*http.Request) bool { return true },
	}
	l.users.Store(1)
	l.greeting.Go(l.run)
	return l, nil
}

func (c Config) check() error {
	switch {
	case c.TLS == nil || len(c.TLS.Certificates) == 0 && c.TLS.GetCertificate == nil && c.TLS.GetConfigForClient == nil:
		return errors.New("quic: Config.TLS has no certificate; for development, DevCertificate makes one")
	case c.MaxHandshakes < 0:
		return errors.New("quic: Config.MaxHandshakes is negative")
	}
	return nil
}

func withProtocols(config *tls.Config) *tls.Config {
	config = config.Clone()
	config.NextProtos = []string{alpn, http3.NextProtoH3}
	if choose := config.GetConfigForClient; choose != nil {
		config.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			chosen, err := choose(hello)
			if chosen != nil {
				chosen = withProtocols(chosen)
			}
			return chosen, err
		}
	}
	return config
}

type listener struct {
	transport  *quic.Transport
	handshakes *quic.Listener
	web        *webtransport.Server
	ready      chan net.Conn

	open     context.Context
	stop     context.CancelFunc
	closing  sync.Once
	greeting sync.WaitGroup // run and greet
	users    atomic.Int64   // of the socket: the listener and its connections
}

func (l *listener) Addr() net.Addr { return l.transport.Conn.LocalAddr() }

func (l *listener) Accept() (net.Conn, error) {
	select {
	case c := <-l.ready:
		return c, nil
	case <-l.open.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.closing.Do(func() {
		l.stop()
		_ = l.handshakes.Close()
		l.greeting.Wait()
		l.release()
	})
	return nil
}

func (l *listener) release() {
	if l.users.Add(-1) == 0 {
		_, _, _ = l.web.Close(), l.transport.Close(), l.transport.Conn.Close()
	}
}

func (l *listener) run() {
	defer l.stop() // the socket may have failed
	for {
		q, err := l.handshakes.Accept(context.Background())
		if err != nil {
			return
		}
		l.greeting.Go(func() { l.greet(q) })
	}
}

// greet waits for the client's stream, and then for Accept.
func (l *listener) greet(q *quic.Conn) {
	ctx, cancel := context.WithTimeout(q.Context(), openTimeout)
	defer cancel()
	defer context.AfterFunc(l.open, cancel)()
	a := arrivalOf(q.Context())
	defer a.leave()

	l.users.Add(1)
	c, err := l.awaitStream(ctx, q, a)
	if err == nil {
		select {
		case l.ready <- c:
			return
		case <-ctx.Done():
		}
	}
	_ = q.CloseWithError(noError, "")
	l.release()
}

func (l *listener) awaitStream(ctx context.Context, q *quic.Conn, a *arrival) (net.Conn, error) {
	if q.ConnectionState().TLS.NegotiatedProtocol == alpn {
		s, err := q.AcceptStream(ctx)
		return newConn(nameQUIC, q, s, q, l.release), err
	}
	go func() { _ = l.web.ServeQUICConn(q) }() // returns when q closes
	select {
	case p := <-a.page:
		s, err := p.session.AcceptStream(ctx)
		return pageConn{newConn(nameWebTransport, q, s, p.session, l.release), p.request}, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// A page is a WebTransport session and the request that opened it.
type page struct {
	session *webtransport.Session
	request *http.Request
}

func (l *listener) upgrade(w http.ResponseWriter, r *http.Request) {
	a := arrivalOf(r.Context())
	if a.asked.Swap(true) {
		http.Error(w, "one WebTransport session per connection", http.StatusTooManyRequests)
		return
	}
	session, err := l.web.Upgrade(w, r)
	if err != nil {
		http.Error(w, "this port serves only WebTransport", http.StatusBadRequest)
		return
	}
	a.page <- page{session, r}
}
