// Package ingress finds out what an accepted connection speaks and who is
// really behind it, so that one port serves frames, TLS and HTTP, directly or
// through a proxy.
package ingress

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"

	"github.com/pires/go-proxyproto"

	"github.com/evenstep/evenstep/internal/frame"
)

// A Conn is a connection of which some bytes have been read ahead.
type Conn struct {
	net.Conn
	Early []byte
	// Client is the peer's address, or what a trusted PROXY header gave.
	Client netip.Addr
	// TLS is set once the connection is encrypted.
	TLS *tls.ConnectionState
	// HTTP is set if a request follows, rather than frames.
	HTTP bool
}

func (c *Conn) Read(b []byte) (int, error) {
	if len(c.Early) == 0 {
		return c.Conn.Read(b)
	}
	n := copy(b, c.Early)
	c.Early = c.Early[n:]
	return n, nil
}

// CloseWrite ends the sending half, if the connection can do that.
func (c *Conn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}

// The ways in which a connection's start is refused.
var (
	ErrUntrustedProxy = errors.New("a PROXY header came from an address outside Config.TrustedProxies")
	ErrNoTLS          = errors.New("a client began a TLS handshake, but Config.TLS is not set")
)

// maxProxyLine is the longest version 1 PROXY header.
const maxProxyLine = 107

var (
	tlsStart   = []byte{0x16, 0x03}
	proxyStart = [][]byte{[]byte("PROXY "), proxyproto.SIGV2}
)

// Sniff reads the PROXY header and does the TLS handshake, if there are any,
// and enough of the rest to tell HTTP from frames. c's deadline bounds it.
func (c *Conn) Sniff(proxies Proxies, config *tls.Config) error {
	if err := c.readProxyHeader(proxies); err != nil {
		return err
	}
	isTLS, err := c.startsWith(tlsStart)
	switch {
	case err != nil:
		return err
	case isTLS && config == nil:
		return ErrNoTLS
	case isTLS:
		secure := tls.Server(&Conn{Conn: c.Conn, Early: c.Early}, config)
		if err := secure.Handshake(); err != nil {
			return fmt.Errorf("TLS handshake: %w", err)
		}
		c.Conn, c.Early = secure, nil
	}
	// The listener may have been a TLS listener all along.
	if secure, ok := c.Conn.(*tls.Conn); ok {
		c.TLS = new(secure.ConnectionState())
	}
	for {
		var known bool
		if c.HTTP, known = frame.BeginsLikeHTTP(c.Early); known {
			return nil
		}
		if err := c.readAhead(); err != nil {
			return err
		}
	}
}

func (c *Conn) readProxyHeader(proxies Proxies) error {
	if found, err := c.startsWith(proxyStart...); !found {
		return err
	}
	if !proxies.Trusts(c.Client) {
		return ErrUntrustedProxy
	}
	// The parser refuses a version 1 header that it does not get in one read.
	for c.Early[0] == 'P' && len(c.Early) < maxProxyLine && !bytes.Contains(c.Early, []byte("\n")) {
		if err := c.readAhead(); err != nil {
			return err
		}
	}
	r := bufio.NewReader(c)
	header, err := proxyproto.Read(r)
	if err != nil {
		return fmt.Errorf("PROXY header: %w", err)
	}
	if header.Command.IsProxy() && header.SourceAddr != nil {
		c.Client = Address(header.SourceAddr.String())
	}
	rest, _ := r.Peek(r.Buffered())
	c.Early = append(bytes.Clone(rest), c.Early...)
	return nil
}

// startsWith reads no more than it takes to decide.
func (c *Conn) startsWith(starts ...[]byte) (bool, error) {
	for _, start := range starts {
		for len(c.Early) < len(start) && bytes.HasPrefix(start, c.Early) {
			if err := c.readAhead(); err != nil {
				return false, err
			}
		}
		if bytes.HasPrefix(c.Early, start) {
			return true, nil
		}
	}
	return false, nil
}

func (c *Conn) readAhead() error {
	more := make([]byte, 128)
	n, err := io.ReadAtLeast(c.Conn, more, 1)
	c.Early = append(c.Early, more[:n]...)
	return err
}
