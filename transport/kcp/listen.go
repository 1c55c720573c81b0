package kcp

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// backlog bounds the connections that wait for Accept.
	backlog = 256
	// A cookie is good in the period in which it was made, and in the next.
	cookiePeriod = 10 * time.Second
)

// A Listener is a net.Listener for KCP. It keeps nothing for an address until
// that has shown that it receives, and until then sends it no more than it got.
type Listener struct {
	socket net.PacketConn
	window int
	secret string
	born   time.Time
	ready  chan *conn
	done   chan struct{}

	malformed, challenged, unknown, refused atomic.Uint64

	mu      sync.Mutex // may be taken under a conn's, never the other way
	conns   map[connKey]*conn
	stopped error // why Accept fails
}

// A client that restarts on its port has a new id, and one that moves has a new
// address. Both are strangers.
type connKey struct {
	addr netip.AddrPort
	id   uint64
}

// Stats counts the packets that reached no connection.
type Stats struct {
	// Malformed ones are dropped without an answer.
	Malformed uint64
	// Challenged hellos had no valid cookie, as a client's first never has.
	Challenged uint64
	// Unknown ones name a connection that does not exist.
	Unknown uint64
	// Refused hellos came while the backlog was full or the listener closed.
	Refused uint64
}

// Listen serves KCP on the UDP address. That cannot be the port of the
// server's datagram lane. The server's own TLS configuration serves kcps://.
func Listen(addr string, config Config) (*Listener, error) {
	socket, err := net.ListenPacket("udp", addr)
	if err != nil {
		return nil, fmt.Errorf("kcp: %w", err)
	}
	return NewListener(socket, config)
}

// NewListener is [Listen] on the caller's socket, which it closes. The socket's
// addresses must print as ip:port.
func NewListener(socket net.PacketConn, config Config) (*Listener, error) {
	window, err := config.window()
	if err != nil {
		_ = socket.Close()
		return nil, err
	}
	if udp, ok := socket.(*net.UDPConn); ok {
		_ = udp.SetReadBuffer(4 << 20) // all clients share it; the system may grant less
	}
	l := &Listener{
		socket: socket, window: window, secret: rand.Text(), born: time.Now(),
		ready: make(chan *conn, backlog), done: make(chan struct{}), conns: make(map[connKey]*conn),
	}
	go l.run()
	return l, nil
}

// Addr returns the socket's address.
func (l *Listener) Addr() net.Addr { return l.socket.LocalAddr() }

// Stats returns the counts so far.
func (l *Listener) Stats() Stats {
	return Stats{l.malformed.Load(), l.challenged.Load(), l.unknown.Load(), l.refused.Load()}
}

// Accept returns the next connection.
func (l *Listener) Accept() (net.Conn, error) {
	select {
	case c := <-l.ready:
		return c, nil
	case <-l.done:
		return nil, l.stopped
	}
}

// Close stops accepting. Accepted connections go on, and the port is free again
// when the last of them has closed.
func (l *Listener) Close() error {
	l.stop(net.ErrClosed)
	return nil
}

func (l *Listener) stop(reason error) {
	l.mu.Lock()
	if l.stopped == nil {
		l.stopped = reason
		close(l.done)
	}
	l.closeSocketIfUnused()
	l.mu.Unlock()
	for {
		select {
		case c := <-l.ready:
			_ = c.Close()
		default:
			return
		}
	}
}

func (l *Listener) closeSocketIfUnused() {
	if l.stopped != nil && len(l.conns) == 0 {
		_ = l.socket.Close()
	}
}

func (l *Listener) forget(key connKey) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.conns, key)
	l.closeSocketIfUnused()
}

func (l *Listener) run() {
	// Windows fails a read whose buffer is too small, so any datagram must fit.
	buf := make([]byte, 64<<10)
	for {
		n, from, err := l.socket.ReadFrom(buf)
		if err != nil {
			l.fail(err)
			return
		}
		l.receive(buf[:n], from)
	}
}

func (l *Listener) fail(err error) {
	l.stop(fmt.Errorf("kcp: %w: %w", net.ErrClosed, err))
	l.mu.Lock()
	conns := slices.Collect(maps.Values(l.conns))
	l.mu.Unlock()
	for _, c := range conns {
		c.fail(err)
	}
}

func (l *Listener) receive(b []byte, from net.Addr) {
	p, ok := parse(b)
	if !ok || p.kind == challenge || p.kind == welcome {
		l.malformed.Add(1)
		return
	}
	key := connKey{addrPort(from), p.id}
	l.mu.Lock()
	c := l.conns[key]
	l.mu.Unlock()
	switch {
	case p.kind == hello:
		if answer, ok := l.greet(c, key, from, p.body); ok {
			l.answer(answer, from)
		}
	case c != nil && p.kind == reset:
		c.fail(errReset)
	case c != nil && p.conv() == c.conv:
		c.input(p.body)
	default:
		l.unknown.Add(1)
		if p.kind == data {
			l.answer(packet{kind: reset, id: p.id}, from)
		}
	}
}

func (l *Listener) answer(p packet, to net.Addr) { _, _ = l.socket.WriteTo(p.appendTo(nil), to) }

// greet returns the answer to a hello. c is the connection that an earlier
// copy opened, or nil.
func (l *Listener) greet(c *conn, key connKey, from net.Addr, cookie []byte) (packet, bool) {
	period := int64(time.Since(l.born) / cookiePeriod)
	if fresh := l.cookie(key, period); !hmac.Equal(cookie, fresh) && !hmac.Equal(cookie, l.cookie(key, period-1)) {
		l.challenged.Add(1)
		return packet{challenge, key.id, fresh}, true
	}
	if c == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.stopped != nil || len(l.ready) == backlog {
			l.refused.Add(1)
			// A full backlog passes, so that client is left to ask again.
			return packet{kind: reset, id: key.id}, l.stopped != nil
		}
		// A late copy of an old hello gets another conv, which old data lacks.
		c = newConn(l.socket, from, key.id, uint32(random()), l.window, func() { l.forget(key) })
		l.conns[key] = c
		l.ready <- c
	}
	return packet{welcome, key.id, binary.LittleEndian.AppendUint32(nil, c.conv)}, true
}

func (l *Listener) cookie(key connKey, period int64) []byte {
	mac := hmac.New(sha256.New, []byte(l.secret))
	text := binary.LittleEndian.AppendUint64(nil, uint64(period))
	mac.Write(key.addr.AppendTo(binary.LittleEndian.AppendUint64(text, key.id)))
	return mac.Sum(nil)[:cookieSize]
}

func addrPort(addr net.Addr) netip.AddrPort {
	var parsed netip.AddrPort
	if udp, ok := addr.(*net.UDPAddr); ok {
		parsed = udp.AddrPort()
	} else {
		parsed, _ = netip.ParseAddrPort(addr.String())
	}
	return netip.AddrPortFrom(parsed.Addr().Unmap(), parsed.Port())
}

func random() uint64 {
	var b [8]byte
	_, _ = rand.Read(b[:]) // never fails
	return binary.LittleEndian.Uint64(b[:])
}
