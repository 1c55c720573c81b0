package client

import (
	"cmp"
	"context"
	"crypto/ecdh"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/evenstep/evenstep/internal/payload"
	"github.com/evenstep/evenstep/internal/socket"
	"github.com/evenstep/evenstep/internal/transport"
	"github.com/evenstep/evenstep/wire"
)

// dialTimeout bounds one attempt to open a connection.
const dialTimeout = 10 * time.Second

type endpoint struct {
	url               *url.URL
	addr              string
	secure, webSocket bool
	dialer            wire.Dialer // of a transport that is not built in
}

// check returns the endpoints of a configuration that has no mistake.
func (config *Config) check() ([]endpoint, error) {
	if _, err := payload.Codecs(config.Compression); err != nil {
		return nil, fmt.Errorf("client: Config.Compression: %w", err)
	}
	if key := config.ServerKey; key != nil && key.Curve() != ecdh.X25519() {
		return nil, errors.New("client: Config.ServerKey must be an X25519 key")
	}
	var endpoints []endpoint
	for _, text := range append([]string{config.URL}, config.Fallbacks...) {
		full := text
		if !strings.Contains(text, "://") {
			full = "tcp://" + text
		}
		u, err := url.Parse(full)
		if err != nil {
			return nil, fmt.Errorf("client: the URL %q does not parse: %w", text, err)
		}
		if dialer := config.Dialers[u.Scheme]; dialer != nil {
			endpoints = append(endpoints, endpoint{url: u, dialer: dialer})
			continue
		}
		defaultPort, known := map[string]string{"tcp": "", "tls": "", "ws": "80", "wss": "443"}[u.Scheme]
		port := cmp.Or(u.Port(), defaultPort)
		if !known || port == "" {
			return nil, fmt.Errorf("client: the URL %q is not tcp://host:port, tls://host:port, ws://host or wss://host, and Config.Dialers does not have its scheme", text)
		}
		endpoints = append(endpoints, endpoint{
			url: u, addr: net.JoinHostPort(u.Hostname(), port),
			secure: u.Scheme == "tls" || u.Scheme == "wss", webSocket: strings.HasPrefix(u.Scheme, "ws"),
		})
	}
	return endpoints, nil
}

// attempt opens one connection and reads it to its end.
func (c *Client) attempt(e endpoint) (lasted time.Duration, attached bool) {
	ctx, cancel := context.WithTimeout(c.ctx, dialTimeout)
	defer cancel()
	token, err := c.loginToken(ctx)
	cn := &conn{client: c, token: token, host: e.url.Hostname(), port: e.url.Port(), released: make(chan struct{})}
	var stream socket.Stream
	if err == nil {
		stream, err = cn.dial(ctx, e)
	}
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		switch {
		case c.ctx.Err() != nil:
		case c.dialsOnce && c.state == Connecting:
			c.closeLocked(err)
		default:
			c.reason = err
		}
		return 0, false
	}
	return cn.serve(stream)
}

// loginToken returns the token for the next attempt. A resume needs no fresh one.
func (c *Client) loginToken(ctx context.Context) (string, error) {
	c.mu.Lock()
	resuming, issued := c.session != nil, c.token
	c.mu.Unlock()
	if resuming || issued != "" || c.config.RefreshToken == nil {
		return cmp.Or(issued, c.config.Token), nil
	}
	return c.config.RefreshToken(ctx)
}

func (c *Client) dialer() func(ctx context.Context, network, addr string) (net.Conn, error) {
	if c.config.Dial != nil {
		return c.config.Dial
	}
	return (&net.Dialer{KeepAlive: -1}).DialContext
}

func (cn *conn) dial(ctx context.Context, e endpoint) (_ socket.Stream, err error) {
	c := cn.client
	var raw net.Conn
	if e.dialer != nil {
		raw, err = e.dialer(ctx, e.url, c.config.TLS)
	} else {
		raw, err = c.dialer()(ctx, "tcp", e.addr)
	}
	if err != nil {
		return nil, err
	}
	socket.Tune(raw)
	cn.datagrams, _ = raw.(transport.Datagrams)
	// A name may have several machines behind it, and the lane must reach this one.
	if host, _, err := net.SplitHostPort(raw.RemoteAddr().String()); err == nil && c.config.Dial == nil {
		cn.host = host
	}
	stop := context.AfterFunc(ctx, func() { _ = raw.Close() })
	stream, err := c.handshake(ctx, raw, e)
	if !stop() {
		return nil, ctx.Err()
	}
	if err != nil {
		_ = raw.Close()
	}
	return stream, err
}

func (c *Client) handshake(ctx context.Context, conn net.Conn, e endpoint) (socket.Stream, error) {
	if e.secure {
		config := cmp.Or(c.config.TLS.Clone(), new(tls.Config))
		config.ServerName = cmp.Or(config.ServerName, e.url.Hostname())
		secure := tls.Client(conn, config)
		if err := secure.HandshakeContext(ctx); err != nil {
			return nil, err
		}
		conn = promptTLS{secure}
	}
	if e.webSocket {
		return socket.DialWebSocket(conn, e.url.String(), dialTimeout)
	}
	return socket.Bytes(conn, nil), nil
}

// A promptTLS closes without an alert, for which tls.Conn would wait five
// seconds on a stalled link and so hold up the resume. An orderly end has been
// announced by then.
type promptTLS struct{ *tls.Conn }

func (c promptTLS) Close() error { return c.NetConn().Close() }
