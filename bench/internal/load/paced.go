package load

import (
	"errors"
	"fmt"
	"sync"
	"time"
)

// A Link is one client that has sockets of its own.
type Link interface {
	Send(payload []byte) error
	// Check returns an error if the client is not using the path being measured.
	Check() error
	Close()
}

// Paced has each client send 64 bytes once a period, spread evenly over it,
// and counts the echoes.
type Paced struct {
	Clients                int
	Period, Warmup, Window time.Duration
}

// echoes counts what has come back. Datagrams may come in any order.
type echoes struct {
	mu    sync.Mutex
	seen  map[message]bool
	fault error
}

func (e *echoes) take(client int, payload []byte) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(payload) != pacedBytes {
		e.fault = fmt.Errorf("an echo has %d bytes", len(payload))
		return
	}
	m, err := parseMessage(payload)
	if err == nil && (m.sender != client || e.seen[m]) {
		err = fmt.Errorf("client %d got %+v, which is doubled or another's", client, m)
	}
	if e.seen[m] = true; err != nil {
		e.fault = err
	}
}

func (e *echoes) count() (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.seen), e.fault
}

const pacedBytes = 64

// Run returns the echoes that came in the window. It fails if over one in a
// thousand of all that were sent is lost.
func (p Paced) Run(dial func(index int, receive func(payload []byte)) (Link, error), meter Meter) (int, error) {
	got := echoes{seen: map[message]bool{}}
	links := make([]Link, p.Clients)
	for i := range links {
		link, err := dial(i, func(payload []byte) { got.take(i, payload) })
		if err != nil {
			return 0, err
		}
		defer link.Close()
		links[i] = link
	}

	start, sent, payload := time.Now(), 0, make([]byte, pacedBytes)
	sendUntil := func(end time.Duration) error {
		for ; ; sent++ {
			due := p.Period * time.Duration(sent) / time.Duration(p.Clients)
			if due >= end {
				return nil
			}
			time.Sleep(due - time.Since(start))
			message{sender: sent % p.Clients, number: sent/p.Clients + 1, sentAt: due}.put(payload)
			if err := links[sent%p.Clients].Send(payload); err != nil {
				return err
			}
		}
	}
	if err := errors.Join(sendUntil(p.Warmup), meter.Begin()); err != nil {
		return 0, err
	}
	before, _ := got.count()
	if err := errors.Join(sendUntil(p.Warmup+p.Window), meter.End()); err != nil {
		return 0, err
	}
	after, _ := got.count()
	for _, link := range links {
		if err := link.Check(); err != nil {
			return 0, err
		}
	}
	time.Sleep(500 * time.Millisecond)
	all, err := got.count()
	if err == nil && sent-all > sent/1000 {
		err = fmt.Errorf("%d of %d messages were lost", sent-all, sent)
	}
	return after - before, err
}
