package quic

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/url"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
	"github.com/quic-go/webtransport-go"

	"github.com/evenstep/evenstep/transport/internal/udpdial"
)

// Dial is a wire.Dialer for quic://host:port, which is raw QUIC, and for
// https://host, which is WebTransport.
func Dial(ctx context.Context, u *url.URL, config *tls.Config) (net.Conn, error) {
	return Dialer{}.Dial(ctx, u, config)
}

// A Dialer is [Dial] with options.
type Dialer struct {
	// ListenPacket opens the socket of one connection, which closes it. The
	// default is a UDP socket on any port.
	ListenPacket func() (net.PacketConn, error)
}

// Dial is a wire.Dialer, as the function [Dial] is.
func (d Dialer) Dial(ctx context.Context, u *url.URL, config *tls.Config) (net.Conn, error) {
	config = cmp.Or(config.Clone(), new(tls.Config))
	config.ServerName = cmp.Or(config.ServerName, u.Hostname())
	port, open := u.Port(), openQUIC
	switch u.Scheme {
	case "quic":
		config.NextProtos = []string{alpn}
	case "https":
		config.NextProtos = []string{http3.NextProtoH3}
		port, open = cmp.Or(port, "443"), openWebTransport
	default:
		return nil, fmt.Errorf("quic: the URL %q is not quic://host:port or https://host", u.Redacted())
	}
	c, err := udpdial.Dial(ctx, u.Hostname(), port, d.ListenPacket, func(ctx context.Context, socket net.PacketConn, to *net.UDPAddr) (net.Conn, error) {
		transport := &quic.Transport{Conn: socket}
		release := func() { _, _ = transport.Close(), socket.Close() }
		q, err := transport.Dial(ctx, to, config, settings())
		if err != nil {
			release()
			return nil, err
		}
		c, err := open(ctx, q, u, release)
		if err != nil {
			_ = q.CloseWithError(noError, "")
			release()
			return nil, err
		}
		return c, nil
	})
	if err != nil {
		return nil, fmt.Errorf("quic: dialing %s: %w", u.Host, err)
	}
	return c, nil
}

func openQUIC(ctx context.Context, q *quic.Conn, _ *url.URL, release func()) (*conn, error) {
	s, err := q.OpenStreamSync(ctx)
	if err != nil {
		return nil, err
	}
	return newConn(nameQUIC, q, s, q, release), nil
}

func openWebTransport(ctx context.Context, q *quic.Conn, u *url.URL, release func()) (*conn, error) {
	web := &webtransport.Transport{
		DialAddr: func(context.Context, string, *tls.Config, *quic.Config) (*quic.Conn, error) { return q, nil },
	}
	_, session, err := web.Dial(ctx, u.String(), nil) //nolint:bodyclose // the body is the session
	if err != nil {
		return nil, err
	}
	s, err := session.OpenStreamSync(ctx)
	if err != nil {
		return nil, err
	}
	return newConn(nameWebTransport, q, s, session, release), nil
}
