package netsim

import (
	"net/netip"
	"slices"
	"sync"
	"syscall"
	"time"
)

// A Direction is one way along a link, or both.
type Direction uint8

// The directions.
const (
	Up   Direction = 1 << iota // from the client to the server
	Down                       // from the server to the client
	Both = Up | Down
)

// A Link is one client's path to the server. Get one from [Network.Link].
type Link struct {
	network *Network
	id      uint32
	ip      netip.Addr

	mu       sync.Mutex // also guards every conn of the link
	profile  Profile
	up, down bottleneck
	silent   Direction
	cutDir   Direction // 0 unless CutAfter is pending
	cutIn    int
	dials    int
	conns    []*conn     // both ends of each connection that the link still carries
	timer    *time.Timer // for the next arrival
}

// SetProfile applies p to what is sent from now on; packets on their way keep
// their times. It panics if p is out of range.
func (l *Link) SetProfile(p Profile) {
	if err := p.check(); err != nil {
		panic(err)
	}
	if p.SendBuffer == 0 {
		p.SendBuffer = defaultSendBuffer
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	l.profile = p
	l.up.configure(now, p.Up, p.UpTrace)
	l.down.configure(now, p.Down, p.DownTrace)
	for _, c := range l.conns {
		c.changed.Broadcast() // the send buffer may have grown
	}
}

// Cut resets the link's open connections and dials, at both ends at once, even
// during a silence. Bytes in flight are lost. Those that had arrived can still
// be read; after them Read, like Write, fails with [syscall.ECONNRESET].
func (l *Link) Cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.advance()
	l.cut()
}

// CutAfter cuts the link once, when exactly n more bytes have arrived in that
// direction, on present and future connections together. [Both] counts the
// sum. It replaces an earlier CutAfter that is still pending.
func (l *Link) CutAfter(dir Direction, n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.advance()
	l.cutDir, l.cutIn = dir, n
	if n <= 0 {
		l.cutDir = 0
		l.cut()
	}
}

// Silence lets nothing cross in that direction, not even a close or a dial,
// until [Link.Restore]. Neither end is told. Silences add up.
func (l *Link) Silence(dir Direction) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.advance()
	l.silent |= dir
}

// Restore ends all silence. What was held sets out again, as if sent now.
func (l *Link) Restore() {
	l.mu.Lock()
	defer l.mu.Unlock()
	held := l.silent
	l.silent = 0
	for _, dir := range []Direction{Up, Down} {
		if held&dir != 0 {
			l.bottleneck(dir).clear()
		}
	}
	now := time.Now()
	for _, c := range l.conns {
		if held&c.dir != 0 {
			for i := range c.flight {
				c.schedule(now, &c.flight[i])
			}
		}
	}
	l.advance()
}

// Abandon silences the open connections for ever, as when a NAT forgets them:
// neither Restore nor Cut reaches them. New dials work.
func (l *Link) Abandon() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.advance()
	l.dropAll()
}

func (l *Link) cut() {
	for _, c := range l.conns {
		c.fail(syscall.ECONNRESET)
	}
	l.dropAll()
}

func (l *Link) dropAll() {
	for _, c := range l.conns {
		c.detach()
	}
	l.conns = nil
	l.up.clear()
	l.down.clear()
}

// drop stops carrying the connection of which c is one end.
func (l *Link) drop(c *conn) {
	c.detach()
	c.peer.detach()
	l.conns = slices.DeleteFunc(l.conns, func(other *conn) bool { return other.detached })
}

func (l *Link) bottleneck(dir Direction) *bottleneck {
	if dir == Up {
		return &l.up
	}
	return &l.down
}

// advance delivers all that is due, earliest first, and sets the timer for the
// rest. Faults call it first, so that one made at the very instant of an
// arrival does not race with the timer.
func (l *Link) advance() {
	for {
		c := l.nextSender()
		if c == nil {
			if l.timer != nil {
				l.timer.Stop()
			}
			return
		}
		if wait := time.Until(c.flight[0].due); wait > 0 {
			l.wakeIn(wait)
			return
		}
		l.deliver(c)
	}
}

// nextSender returns the end whose packet arrives next, or nil. Only the head
// of each flight counts, which is what keeps a stream in order.
func (l *Link) nextSender() *conn {
	var next *conn
	for _, c := range l.conns {
		if len(c.flight) > 0 && l.silent&c.dir == 0 && (next == nil || c.flight[0].due.Before(next.flight[0].due)) {
			next = c
		}
	}
	return next
}

func (l *Link) wakeIn(wait time.Duration) {
	if l.timer != nil {
		l.timer.Reset(wait)
		return
	}
	l.timer = time.AfterFunc(wait, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.advance()
	})
}

func (l *Link) deliver(from *conn) {
	p := from.flight[0]
	from.flight[0] = packet{}
	from.flight = from.flight[1:]

	counted := l.cutDir&from.dir != 0
	if counted {
		p.data = p.data[:min(len(p.data), l.cutIn)]
		l.cutIn -= len(p.data)
	}
	from.peer.receive(p)
	if counted && l.cutIn == 0 {
		l.cutDir = 0
		l.cut()
	}
}
