package netsim

import (
	"math/rand/v2"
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

	mu          sync.Mutex // also guards every conn of the link
	ip          netip.Addr
	profile     Profile
	outagesFrom time.Time
	up, down    way
	silent      Direction
	cutDir      Direction // 0 unless CutAfter is pending
	cutIn       int
	dials       int
	conns       []*conn         // both ends of each connection that the link still carries
	ports       int             // handed to datagram sockets so far
	sockets     []*clientSocket // the open ones, oldest first
	tap         func(Datagram) bool
	agenda      agenda
	timer       *time.Timer // for the next arrival or event
}

// A way is one direction of a link.
type way struct {
	bottleneck
	loss     lossChain // for datagrams; each end of a stream has its own
	inFlight int       // what its datagrams cost, in bytes
	traffic  Traffic
}

// A link's generators are told apart by these bits; its streams use the rest.
const (
	datagramStream = 1 << 39
	outageStream   = 1 << 38
)

func (l *Link) newRand(stream uint64) *rand.Rand {
	return rand.New(rand.NewPCG(l.network.seed, uint64(l.id)<<40|stream))
}

// SetProfile applies p to what is sent from now on; packets on their way keep
// their times. It panics if p is out of range.
func (l *Link) SetProfile(p Profile) {
	if err := p.Check(); err != nil {
		panic(err)
	}
	if p.SendBuffer == 0 {
		p.SendBuffer = defaultSendBuffer
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.advance()
	now := time.Now()
	if p.Outage != l.profile.Outage || p.OutageEvery != l.profile.OutageEvery {
		l.outagesFrom = now
	}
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
// Datagrams are not affected.
func (l *Link) Cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.advance()
	l.cut()
}

// CutAfter cuts the link once, when exactly n more stream bytes have arrived in
// that direction, on present and future connections together. [Both] counts the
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
// until [Link.Restore]. Neither end is told. Streams are held; datagrams are
// dropped, also those on their way. Silences add up.
func (l *Link) Silence(dir Direction) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.advance()
	l.silent |= dir
	for _, d := range l.agenda.removeDatagrams(dir) {
		way := l.way(d.Dir)
		way.inFlight -= cost(d.Data)
		way.traffic.Silenced.add(d.Data)
		way.kept = position{}
	}
}

// Restore ends all silence. What was held sets out again, as if sent now.
func (l *Link) Restore() {
	l.mu.Lock()
	defer l.mu.Unlock()
	held := l.silent
	l.silent = 0
	for _, dir := range []Direction{Up, Down} {
		if held&dir != 0 {
			l.way(dir).clear()
		}
	}
	now := time.Now()
	for _, c := range l.conns {
		if held&c.dir != 0 {
			for _, p := range c.flight {
				c.schedule(now, p)
			}
		}
	}
	l.advance()
}

// Abandon silences the open connections for ever, as when a NAT forgets them:
// neither Restore nor Cut reaches them. New dials work, as do datagrams.
func (l *Link) Abandon() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.advance()
	l.dropAll()
}

// Rebind gives each open datagram socket a new source port, as a NAT may at any
// time. Neither end is told, and what arrives for an old port is dropped.
func (l *Link) Rebind() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.advance()
	for _, s := range l.sockets {
		s.port = l.freshPort()
	}
}

// Move gives the link a new IP address, as when a phone goes from Wi-Fi to
// cellular. Open connections go silent as with [Link.Abandon]. Datagram sockets
// carry on from the new address, and what arrives for the old is dropped.
func (l *Link) Move() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.advance()
	l.dropAll()
	l.ip = l.network.readdress(l)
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

func (l *Link) way(dir Direction) *way {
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
		at, ok := l.agenda.next()
		if c != nil && (!ok || c.flight[0].due.Before(at)) {
			at, ok = c.flight[0].due, true
		} else {
			c = nil
		}
		if !ok {
			if l.timer != nil {
				l.timer.Stop()
			}
			return
		}
		if wait := time.Until(at); wait > 0 {
			l.wakeIn(wait)
			return
		}
		if c != nil {
			l.deliver(c)
		} else if e := l.agenda.take(); e.packet != nil {
			e.sender.resend(at, e.packet)
		} else {
			l.land(at, e.datagram)
		}
	}
}

// nextSender returns the end whose packet arrives next, or nil. Only the head
// of each flight counts, which is what keeps a stream in order.
func (l *Link) nextSender() *conn {
	var next *conn
	for _, c := range l.conns {
		if len(c.flight) == 0 || c.flight[0].waiting || l.silent&c.dir != 0 {
			continue
		}
		if next == nil || c.flight[0].due.Before(next.flight[0].due) {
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
	if end, out := l.outageAt(p.due); out {
		p.due = end
		return
	}
	from.flight[0] = nil
	from.flight = from.flight[1:]

	counted := l.cutDir&from.dir != 0
	if counted {
		p.data = p.data[:min(len(p.data), l.cutIn)]
		l.cutIn -= len(p.data)
	}
	l.way(from.dir).traffic.StreamBytes += int64(len(p.data))
	from.peer.receive(*p)
	if counted && l.cutIn == 0 {
		l.cutDir = 0
		l.cut()
	}
}
