// Package load is the load generator. It owns the sockets, the pacing and the
// checking of every message, so these are the same for every server; a [Client]
// only translates to and from one server's protocol.
//
// It is one thread that spins on epoll. It never sleeps, so no server pays for
// waking it, and it makes fewer system calls than a server on net.Conn, so the
// server is the bottleneck.
package load

import (
	"fmt"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"
)

const (
	loginTimeout = 10 * time.Second
	drainTimeout = 30 * time.Second
	tickInterval = 100 * time.Millisecond
)

// A Client is one connection's protocol, without I/O. Times are since the start
// of the run. All slices passed in are borrowed for the call.
type Client interface {
	// Ready reports whether the client has logged in and joined.
	Ready() bool
	// Send queues one message.
	Send(payload []byte) error
	// Receive takes bytes from the socket and calls deliver with each payload,
	// or with several joined if the server batches by hand.
	Receive(now time.Duration, data []byte, deliver func([]byte)) error
	// Tick lets the client queue a heartbeat.
	Tick(now time.Duration)
	// AppendOutput moves what is queued to dst, for one write.
	AppendOutput(now time.Duration, dst []byte) []byte
}

// A Target is a server and the way to speak to it.
type Target struct {
	Addr      netip.AddrPort
	NewClient func(addr netip.AddrPort, index int) (Client, error)
}

// A Meter is told when the measured window opens and closes.
type Meter interface {
	Begin() error
	End() error
}

type conn struct {
	Client
	index   int
	fd      int
	heard   time.Duration
	deliver func([]byte)
}

type swarm struct {
	epoll  int
	conns  []*conn
	events []unix.EpollEvent
	in     []byte
	out    []byte

	start    time.Time
	now      time.Duration
	nextTick time.Duration
	ticked   int

	// Set by the workload.
	size      int                            // of a payload
	onPayload func(c *conn, m message) error // nil if none is expected
	afterRead func(c *conn) error            // may be nil
	onClose   func(c *conn) error            // nil if the server must close none
	beside    func()                         // runs with each poll; may be nil

	err error // the first fault ends the run
}

// run connects n clients one after another, calls work and disconnects them.
func (s *swarm) run(t Target, n int, work func()) error {
	var err error
	if s.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return err
	}
	defer s.close()
	s.start, s.events, s.in = time.Now(), make([]unix.EpollEvent, 256), make([]byte, 256<<10)
	for i := range n {
		if err := s.connect(t, i); err != nil {
			return fmt.Errorf("connecting client %d of %d: %w", i+1, n, err)
		}
	}
	work()
	return s.err
}

func (s *swarm) connect(t Target, index int) error {
	client, err := t.NewClient(t.Addr, index)
	if err == nil {
		err = s.open(t.Addr, client, index)
	}
	if err != nil {
		return err
	}
	return s.awaitLogin(client)
}

func (s *swarm) open(addr netip.AddrPort, client Client, index int) error {
	fd, err := dial(addr)
	if err != nil {
		return err
	}
	c := &conn{Client: client, index: index, fd: fd}
	c.deliver = func(payloads []byte) { s.fail(c, s.check(c, payloads)) }
	if index < len(s.conns) {
		s.conns[index] = c // in place of one that is closed
	} else {
		s.conns = append(s.conns, c)
	}
	if err := unix.EpollCtl(s.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(index)}); err != nil {
		return err
	}
	s.flush(c)
	return nil
}

func (s *swarm) awaitLogin(c Client) error {
	if !s.pollUntil(loginTimeout, c.Ready) && s.err == nil {
		return fmt.Errorf("not logged in after %v", loginTimeout)
	}
	return s.err
}

func (s *swarm) close() {
	for _, c := range s.conns {
		_ = unix.Close(c.fd) // nothing is left to flush
	}
	_ = unix.Close(s.epoll)
}

// fail keeps the first error. c is nil if no one client is concerned.
func (s *swarm) fail(c *conn, err error) {
	if err == nil || s.err != nil {
		return
	}
	if c != nil {
		err = fmt.Errorf("client %d: %w", c.index, err)
	}
	s.err = err
}

// pollUntil reports whether done came true within the limit and without a fault.
func (s *swarm) pollUntil(limit time.Duration, done func() bool) bool {
	s.now = time.Since(s.start)
	for deadline := s.now + limit; s.err == nil && s.now < deadline; s.poll() {
		if done() {
			return true
		}
	}
	return false
}

// pollFor calls step, if there is one, before each poll.
func (s *swarm) pollFor(d time.Duration, step func()) {
	s.pollUntil(d, func() bool {
		if step != nil {
			step()
		}
		return false
	})
}

func (s *swarm) poll() {
	events, err := ready(s.epoll, s.events)
	s.fail(nil, err)
	s.now = time.Since(s.start)
	for _, event := range events {
		c := s.conns[event.Fd]
		s.fail(c, s.read(c))
	}
	if s.beside != nil {
		s.beside()
	}
	// Clients take turns, so that heartbeats do not come in one burst.
	for s.nextTick = max(s.nextTick, s.now-tickInterval); s.nextTick <= s.now && len(s.conns) > 0; s.ticked++ {
		s.nextTick += tickInterval / time.Duration(len(s.conns))
		c := s.conns[s.ticked%len(s.conns)]
		c.Tick(s.now)
		s.flush(c)
	}
}

func (s *swarm) read(c *conn) error {
	n, err := receive(c.fd, s.in)
	if s.onClose != nil && err == errClosed {
		return s.onClose(c)
	}
	if err != nil {
		return err
	}
	s.now = time.Since(s.start)
	c.heard = s.now
	if err := c.Receive(s.now, s.in[:n], c.deliver); err != nil {
		return err
	}
	if s.afterRead != nil {
		if err := s.afterRead(c); err != nil {
			return err
		}
	}
	s.flush(c)
	return nil
}

func (s *swarm) check(c *conn, payloads []byte) error {
	if s.onPayload == nil || len(payloads)%s.size != 0 {
		return fmt.Errorf("received %d bytes that nobody sent", len(payloads))
	}
	for ; len(payloads) > 0; payloads = payloads[s.size:] {
		m, err := parseMessage(payloads[:s.size])
		if err != nil {
			return err
		}
		if err := s.onPayload(c, m); err != nil {
			return err
		}
	}
	return nil
}

func (s *swarm) flush(c *conn) {
	if s.out = c.AppendOutput(s.now, s.out[:0]); len(s.out) > 0 {
		s.fail(c, transmit(c.fd, s.out))
	}
}
