package kcp

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"time"

	"github.com/evenstep/evenstep/transport/internal/udpdial"
)

// The wait for the answer to a hello grows by half from the first to the longest.
const (
	firstWait   = 100 * time.Millisecond
	longestWait = time.Second
)

var errRefused = errors.New("the server takes no new connections")

// Dial is a wire.Dialer for kcp://host:port, and for kcps://host:port, which
// is TLS over it. It tries until ctx ends.
func Dial(ctx context.Context, u *url.URL, config *tls.Config) (net.Conn, error) {
	return Dialer{}.Dial(ctx, u, config)
}

// A Dialer is [Dial] with options.
type Dialer struct {
	Config Config
	// ListenPacket opens the socket of one connection, which closes it. The
	// default is a UDP socket on any port.
	ListenPacket func() (net.PacketConn, error)
}

// Dial is a wire.Dialer, as the function [Dial] is.
func (d Dialer) Dial(ctx context.Context, u *url.URL, config *tls.Config) (net.Conn, error) {
	if u.Scheme != "kcp" && u.Scheme != "kcps" {
		return nil, fmt.Errorf("kcp: the URL %q is not kcp://host:port or kcps://host:port", u.Redacted())
	}
	window, err := d.Config.window()
	if err != nil {
		return nil, err
	}
	c, err := udpdial.Dial(ctx, u.Hostname(), u.Port(), d.ListenPacket, func(ctx context.Context, socket net.PacketConn, to *net.UDPAddr) (net.Conn, error) {
		return connect(ctx, socket, to, window)
	})
	if err == nil && u.Scheme == "kcps" {
		c, err = secure(ctx, c, u.Hostname(), config)
	}
	if err != nil {
		return nil, fmt.Errorf("kcp: dialing %s: %w", u.Host, err)
	}
	return c, nil
}

func secure(ctx context.Context, c net.Conn, host string, config *tls.Config) (net.Conn, error) {
	config = cmp.Or(config.Clone(), new(tls.Config))
	config.ServerName = cmp.Or(config.ServerName, host)
	secured := tls.Client(c, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = c.Close()
		return nil, err
	}
	return secured, nil
}

// A caller is the client's end of a socket.
type caller struct {
	socket net.PacketConn
	server net.Addr
	id     uint64
	buf    [64 << 10]byte // Windows fails a read whose buffer is too small
}

func connect(ctx context.Context, socket net.PacketConn, server net.Addr, window int) (net.Conn, error) {
	call := &caller{socket: socket, server: server, id: random()}
	release := func() { _ = socket.Close() }
	stop := context.AfterFunc(ctx, release)
	conv, err := call.handshake()
	if !stop() {
		return nil, ctx.Err()
	}
	if err != nil {
		release()
		return nil, err
	}
	c := newConn(socket, server, call.id, conv, window, release)
	go func() { c.fail(call.feed(c)) }()
	return c, nil
}

func (call *caller) handshake() (conv uint32, _ error) {
	var cookie [cookieSize]byte
	for wait := firstWait; ; wait = min(wait+wait/2, longestWait) {
		if err := call.send(packet{hello, call.id, cookie[:]}); err != nil {
			return 0, err
		}
		if err := call.socket.SetReadDeadline(time.Now().Add(wait)); err != nil {
			return 0, err
		}
		switch p, err := call.next(); {
		case errors.Is(err, os.ErrDeadlineExceeded):
		case err != nil:
			return 0, err
		case p.kind == reset:
			return 0, errRefused
		case p.kind == welcome:
			return p.conv(), call.socket.SetReadDeadline(time.Time{})
		case p.kind == challenge:
			copy(cookie[:], p.body)
			wait = firstWait
		}
	}
}

func (call *caller) feed(c *conn) error {
	for {
		switch p, err := call.next(); {
		case err != nil:
			return err
		case p.kind == reset:
			return errReset
		case p.kind == data:
			c.input(p.body)
		}
	}
}

// next returns the next packet with our id. The server's data for another id is
// for an earlier process on this port, and the server is told so.
func (call *caller) next() (packet, error) {
	for {
		n, from, err := call.socket.ReadFrom(call.buf[:])
		if err != nil {
			return packet{}, err
		}
		switch p, ok := parse(call.buf[:n]); {
		case ok && p.id == call.id:
			return p, nil
		case ok && p.kind == data && addrPort(from) == addrPort(call.server):
			_ = call.send(packet{kind: reset, id: p.id})
		}
	}
}

func (call *caller) send(p packet) error {
	_, err := call.socket.WriteTo(p.appendTo(nil), call.server)
	return err
}
