package load

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// FanoutBytes is the size of a member's message.
const FanoutBytes = 32

// Fanout is an open loop: each member sends once a period, at its own phase,
// and every other member must receive that.
type Fanout struct {
	Members        int
	Period         time.Duration
	Warmup, Window time.Duration
}

// Run returns the deliveries in the window and their 99th percentile of delay,
// counted from when each message was due to be sent. It fails unless every
// message of the whole run reached every other member once and intact.
func (f Fanout) Run(t Target, meter Meter) (deliveries int, p99 time.Duration, err error) {
	// Whole periods hold equal shares of a server's reading and its writing.
	window := max(f.Window.Round(f.Period), f.Period)
	var (
		book      = ledger{members: f.Members}
		payload   = make([]byte, FanoutBytes)
		delays    = make([]time.Duration, 0, f.Members*f.Members*int(window/f.Period+2))
		measuring bool
		began     time.Duration
		s         = &swarm{size: FanoutBytes}
	)
	s.onPayload = func(c *conn, m message) error {
		if measuring && m.sender != c.index {
			delays = append(delays, s.now-m.sentAt)
		}
		return book.receive(c.index, m)
	}
	sendDue := func() {
		for s.err == nil {
			due := began + f.Period*time.Duration(book.sent)/time.Duration(f.Members)
			if due > s.now {
				return
			}
			m := book.send(due)
			m.put(payload)
			c := s.conns[m.sender]
			s.fail(c, c.Send(payload))
			s.flush(c)
		}
	}
	err = s.run(t, f.Members, func() {
		// The last member's join must reach the room before the first message.
		s.pollFor(2*f.Period, nil)
		began = s.now
		s.pollFor(f.Warmup, sendDue)
		s.fail(nil, meter.Begin())
		measuring = true
		s.pollFor(window, sendDue)
		measuring = false
		s.fail(nil, meter.End())

		if !s.pollUntil(drainTimeout, func() bool { return book.missing == 0 }) {
			s.fail(nil, fmt.Errorf("%d deliveries were lost", book.missing))
		}
	})
	if err != nil {
		return 0, 0, err
	}
	if len(delays) == 0 {
		return 0, 0, errors.New("nothing was delivered in the window; lengthen it")
	}
	slices.Sort(delays)
	return len(delays), delays[len(delays)*99/100], nil
}

// A ledger knows which member has which message. Members send in turn.
type ledger struct {
	members int
	sent    int
	missing int
	has     []bool // by message, then by receiver
}

func (l *ledger) send(at time.Duration) message {
	m := message{sender: l.sent % l.members, number: l.sent/l.members + 1, sentAt: at}
	l.sent++
	l.missing += l.members - 1
	l.has = append(l.has, make([]bool, l.members)...)
	return m
}

// receive lets a sender get its own message back, uncounted: for some servers
// one buffer for everybody is the cheapest way.
func (l *ledger) receive(receiver int, m message) error {
	nth := (m.number-1)*l.members + m.sender
	if nth < 0 || nth >= l.sent {
		return fmt.Errorf("received message %d of client %d, which was never sent", m.number, m.sender)
	}
	has := &l.has[nth*l.members+receiver]
	if *has {
		return fmt.Errorf("received message %d of client %d twice", m.number, m.sender)
	}
	*has = true
	if receiver != m.sender {
		l.missing--
	}
	return nil
}
