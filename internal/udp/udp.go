// Package udp is the socket of a server's lanes. On Linux it reads and writes
// many datagrams with each system call.
package udp

import (
	"errors"
	"net"
	"net/netip"
	"sync"

	"github.com/evenstep/evenstep/internal/drop"
	"github.com/evenstep/evenstep/internal/workers"
)

const (
	// maxWaiting bounds the packets that wait for the writer.
	maxWaiting = 16 << 10
	// bufferBytes is asked of the kernel, which may give less.
	bufferBytes = 4 << 20
)

// A Receiver takes a packet, which it may change and must not keep.
type Receiver func(packet []byte, from netip.AddrPort)

// An outgoing packet lies in a queue's bytes.
type outgoing struct {
	start, end int
	to         netip.AddrPort
}

type queue struct {
	packets []outgoing
	bytes   []byte
}

// A mover is one way of making the system calls.
type mover interface {
	// receive returns when the socket fails.
	receive(Receiver) error
	// send returns how many packets it could not send.
	send(q *queue) (failed int)
}

// A Socket is safe for concurrent use.
type Socket struct {
	mover   mover
	pool    *workers.Pool
	dropped drop.Counter

	mu      sync.Mutex
	waiting *queue // nil if nothing does
	writing bool
}

// queues lets the collector take back what a burst made them grow to.
var queues = sync.Pool{New: func() any { return new(queue) }}

// New wraps conn, which stays the caller's to close.
func New(conn net.PacketConn, pool *workers.Pool, dropped drop.Counter) *Socket {
	s := &Socket{mover: portable{conn}, pool: pool, dropped: dropped}
	if udp, ok := conn.(*net.UDPConn); ok {
		_, _ = udp.SetReadBuffer(bufferBytes), udp.SetWriteBuffer(bufferBytes)
		if batch := newBatcher(udp); batch != nil {
			s.mover = batch
		}
	}
	return s
}

// Serve passes packets to receive until the socket is closed.
func (s *Socket) Serve(receive Receiver) error { return s.mover.receive(receive) }

// Carry implements lane.Carrier.
func (s *Socket) Carry(packet []byte, to netip.AddrPort) {
	// Waking a thread can cost this one its core, so the lock is not held then.
	if s.enqueue(packet, to) {
		s.pool.Go((*writer)(s))
	}
}

func (s *Socket) enqueue(packet []byte, to netip.AddrPort) (needsWriter bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting == nil {
		s.waiting = queues.Get().(*queue)
	}
	q := s.waiting
	if len(q.packets) == maxWaiting {
		s.dropped(drop.SendFailed)
		return false
	}
	q.packets = append(q.packets, outgoing{len(q.bytes), len(q.bytes) + len(packet), to})
	q.bytes = append(q.bytes, packet...)
	needsWriter, s.writing = !s.writing, true
	return needsWriter
}

type writer Socket

func (s *writer) Run() {
	for {
		s.mu.Lock()
		q := s.waiting
		s.waiting, s.writing = nil, q != nil
		s.mu.Unlock()
		if q == nil {
			return
		}
		for range s.mover.send(q) {
			s.dropped(drop.SendFailed)
		}
		q.packets, q.bytes = q.packets[:0], q.bytes[:0]
		queues.Put(q)
	}
}

type portable struct{ conn net.PacketConn }

func (p portable) receive(receive Receiver) error {
	// Windows fails a read whose buffer is too small, so this one never is.
	buf := make([]byte, 64<<10)
	for failures := 0; ; {
		n, from, err := p.conn.ReadFrom(buf)
		if addr, ok := from.(*net.UDPAddr); ok && err == nil {
			failures = 0
			receive(buf[:n], addr.AddrPort())
		} else if failures++; errors.Is(err, net.ErrClosed) || failures > maxFailures {
			return err
		}
	}
}

// maxFailures is how many reads in a row may fail, as one does on some systems
// when an earlier packet could not be delivered.
const maxFailures = 1000

func (p portable) send(q *queue) (failed int) {
	for _, out := range q.packets {
		if _, err := p.conn.WriteTo(q.bytes[out.start:out.end], net.UDPAddrFromAddrPort(out.to)); err != nil {
			failed++
		}
	}
	return failed
}
