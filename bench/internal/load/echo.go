package load

import (
	"fmt"
	"math/bits"
	"time"
)

// EchoBytes is the size of a request and of its response.
const EchoBytes = 64

// Echo is a closed loop: each connection sends InFlight requests in one write,
// and sends the next when it has all the responses.
type Echo struct {
	Connections    int
	InFlight       int // at most 64
	Warmup, Window time.Duration
}

// Run returns how many requests were answered in the window. It fails unless
// every request of the whole run came back once and intact.
func (e Echo) Run(t Target, meter Meter) (answered int, err error) {
	var (
		bursts  = make([]burst, e.Connections)
		payload = make([]byte, EchoBytes)
		total   int
		sending bool
		s       = &swarm{size: EchoBytes}
	)
	s.onPayload = func(c *conn, m message) error {
		total++
		return bursts[c.index].answer(c.index, m)
	}
	s.afterRead = func(c *conn) error {
		b := &bursts[c.index]
		if !sending || b.waiting != 0 {
			return nil
		}
		b.next(e.InFlight)
		for i := range e.InFlight {
			message{sender: c.index, number: b.last - i, sentAt: s.now}.put(payload)
			if err := c.Send(payload); err != nil {
				return err
			}
		}
		return nil
	}
	err = s.run(t, e.Connections, func() {
		sending = true
		for _, c := range s.conns {
			s.fail(c, s.afterRead(c))
			s.flush(c)
		}
		s.pollFor(e.Warmup, nil)
		s.fail(nil, meter.Begin())
		before := total
		s.pollFor(e.Window, nil)
		answered = total - before
		s.fail(nil, meter.End())

		sending = false
		if !s.pollUntil(drainTimeout, func() bool { return unanswered(bursts) == 0 }) {
			s.fail(nil, fmt.Errorf("%d requests were lost", unanswered(bursts)))
		}
	})
	return answered, err
}

// A burst is one connection's requests in flight. Responses may come in any
// order, as Pitaya's do.
type burst struct {
	last    int    // the highest number sent
	waiting uint64 // bit i is set while last-i has no response
}

func (b *burst) next(n int) {
	b.last += n
	b.waiting = 1<<n - 1
}

func (b *burst) answer(owner int, m message) error {
	bit := uint64(1) << uint(b.last-m.number)
	if m.sender != owner || b.waiting&bit == 0 {
		return fmt.Errorf("received response %d of client %d, which it was not waiting for", m.number, m.sender)
	}
	b.waiting &^= bit
	return nil
}

func unanswered(bursts []burst) (n int) {
	for _, b := range bursts {
		n += bits.OnesCount64(b.waiting)
	}
	return n
}
