package netsim

import (
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// A socket is what a client's and a server's datagram sockets have in common:
// the receive buffer and the deadlines.
type socket struct {
	mu            sync.Mutex // taken last
	changed       sync.Cond
	inbox         []Datagram
	held          int // the inbox's cost
	readDeadline  time.Time
	writeDeadline time.Time
	closed        bool
}

// put fails if the buffer is full.
func (s *socket) put(d Datagram) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held+cost(d.Data) > maxHeld {
		return false
	}
	s.held += cost(d.Data)
	s.inbox = append(s.inbox, d)
	s.changed.Broadcast()
	return true
}

func (s *socket) take() (Datagram, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		switch {
		case s.closed:
			return Datagram{}, udpError("read", net.ErrClosed)
		case passed(s.readDeadline):
			return Datagram{}, udpError("read", os.ErrDeadlineExceeded)
		case len(s.inbox) > 0:
			d := s.inbox[0]
			s.inbox[0], s.inbox = Datagram{}, s.inbox[1:]
			s.held -= cost(d.Data)
			return d, nil
		}
		s.wait()
	}
}

func (s *socket) wait() {
	if !s.readDeadline.IsZero() {
		defer time.AfterFunc(time.Until(s.readDeadline), s.wake).Stop()
	}
	s.changed.Wait()
}

func (s *socket) wake() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changed.Broadcast()
}

func (s *socket) writeError(size int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		return udpError("write", net.ErrClosed)
	case passed(s.writeDeadline):
		return udpError("write", os.ErrDeadlineExceeded)
	case size > maxDatagram:
		return udpError("write", syscall.EMSGSIZE)
	}
	return nil
}

func (s *socket) close() error {
	return s.change("close", func() { s.closed, s.inbox = true, nil })
}

func (s *socket) SetDeadline(t time.Time) error {
	return s.change("set", func() { s.readDeadline, s.writeDeadline = t, t })
}

func (s *socket) SetReadDeadline(t time.Time) error {
	return s.change("set", func() { s.readDeadline = t })
}

func (s *socket) SetWriteDeadline(t time.Time) error {
	return s.change("set", func() { s.writeDeadline = t })
}

func (s *socket) change(op string, apply func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return udpError(op, net.ErrClosed)
	}
	apply()
	s.changed.Broadcast()
	return nil
}

func udpError(op string, err error) error {
	return &net.OpError{Op: op, Net: "udp", Err: err}
}
