package peerlink

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evenstep/evenstep/internal/natlab"
	"github.com/evenstep/evenstep/internal/turnrelay"
)

var (
	secret   = [32]byte{1, 2, 3}
	internet = natlab.Config{Delay: 20 * time.Millisecond, Jitter: 3 * time.Millisecond}
)

const (
	serverDelay = 50 * time.Millisecond // one way, through the game server
	frame       = 16 * time.Millisecond
)

// An end is a player: a link, and what it has been told.
type end struct {
	t      *testing.T
	config Config
	host   natlab.Host
	link   atomic.Pointer[Link]
	deaf   atomic.Bool   // signals to it are lost
	slow   time.Duration // is added to serverDelay

	mu      sync.Mutex
	sent    uint32
	got     map[uint32]bool
	last    time.Time     // when a datagram last came
	gap     time.Duration // the longest wait for one
	paths   []Path
	signals [][]byte // its own
}

type pair struct {
	t     *testing.T
	lab   *natlab.Lab
	relay *turnrelay.Relay
	a, b  *end
}

// newPair returns two ends on real sockets, joined by a game server and not yet open.
func newPair(t *testing.T) *pair {
	p := &pair{t: t, a: &end{t: t, got: map[uint32]bool{}}, b: &end{t: t, got: map[uint32]bool{}}}
	p.a.join(p.b, true)
	p.b.join(p.a, false)
	return p
}

// behind puts such a pair on a virtual network with a relay.
func behind(t *testing.T, network natlab.Config, a, b natlab.NAT) *pair {
	lab := natlab.New(t, network)
	relay := lab.Relay(turnrelay.Config{})
	p := newPair(t)
	p.lab, p.relay, p.a.host, p.b.host = lab, relay, lab.Behind(a), lab.Behind(b)
	p.a.config.Net, p.b.config.Net = p.a.host.Net, p.b.host.Net
	p.use(relay.URL(), relay.Secret())
	return p
}

func (p *pair) ends() []*end { return []*end{p.a, p.b} }

func (p *pair) use(url, relaySecret string) {
	for place, e := range p.ends() {
		username, password := turnrelay.Credentials(relaySecret, "match", place, time.Now().Add(5*time.Minute))
		e.config.Servers = []Server{{url, username, password}}
	}
}

func (p *pair) open() *pair {
	p.a.open()
	p.b.open()
	return p
}

func (e *end) join(peer *end, controlling bool) {
	type parcel struct {
		due     time.Time
		deliver func(*Link)
	}
	queue, stopped := make(chan parcel, 4096), make(chan struct{})
	go func() {
		defer close(stopped)
		for p := range queue {
			time.Sleep(time.Until(p.due))
			if l := peer.link.Load(); l != nil {
				p.deliver(l)
			}
		}
	}()
	e.t.Cleanup(func() {
		close(queue)
		<-stopped
	})
	post := func(deliver func(*Link)) { queue <- parcel{time.Now().Add(serverDelay + e.slow), deliver} }
	e.config = Config{
		Secret: secret, Controlling: controlling, Receive: e.receive,
		ViaServer: func(b []byte) { post(func(l *Link) { l.HandleViaServer(b) }) },
		Signal: func(b []byte) {
			e.locked(func() { e.signals = append(e.signals, b) })
			if !peer.deaf.Load() {
				post(func(l *Link) { l.HandleSignal(b) })
			}
		},
		OnPath: func(p Path) { e.locked(func() { e.paths = append(e.paths, p) }) },
	}
}

func (e *end) locked(do func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	do()
}

// open opens the link, or opens it again as after a reload.
func (e *end) open() {
	l, err := Open(e.config)
	if err != nil {
		e.t.Fatal(err)
	}
	if old := e.link.Swap(l); old != nil {
		old.Close()
	}
	e.t.Cleanup(func() {
		l.Close()
		<-l.Done()
	})
}

func (e *end) stats() Stats { return e.link.Load().Stats() }

func (e *end) history() (paths []Path) {
	e.locked(func() { paths = slices.Clone(e.paths) })
	return paths
}

// numbered is a datagram of 4 to MaxDatagram bytes.
func numbered(n uint32) []byte {
	return bytes.Repeat(binary.LittleEndian.AppendUint32(nil, n), MaxDatagram/4-int(n%(MaxDatagram/4)))
}

func (e *end) receive(b []byte) {
	e.mu.Lock()
	defer e.mu.Unlock()
	n := binary.LittleEndian.Uint32(b)
	if e.got[n] || !bytes.Equal(b, numbered(n)) {
		e.t.Errorf("datagram %d came twice or altered", n)
	}
	if !e.last.IsZero() {
		e.gap = max(e.gap, time.Since(e.last))
	}
	e.got[n], e.last = true, time.Now()
}

func (p *pair) frame() {
	for _, e := range p.ends() {
		e.link.Load().Send(numbered(e.sent))
		e.sent++
	}
	time.Sleep(frame)
}

func (p *pair) play(d time.Duration) {
	for range d / frame {
		p.frame()
	}
}

// reach plays until both ends are on path.
func (p *pair) reach(path Path, within time.Duration) {
	p.t.Helper()
	for start := time.Now(); p.a.stats().Path != path || p.b.stats().Path != path; p.frame() {
		if time.Since(start) > within {
			p.t.Fatalf("not %v after %v:\n%+v\n%+v", path, within, p.a.stats(), p.b.stats())
		}
	}
}

// carries checks that path, and no other, now brings every datagram. It needs
// virtual time and no loss.
func (p *pair) carries(path Path) {
	p.t.Helper()
	p.play(time.Second / 2)
	first, before := p.a.sent, []Stats{p.a.stats(), p.b.stats()}
	p.play(time.Second / 4)
	time.Sleep(2 * serverDelay)
	for i, e := range p.ends() {
		for other, sent := range e.stats().Sent {
			if used := sent > before[i].Sent[other]; used != (Path(other) == path) {
				p.t.Errorf("end %d should send on %v alone, and its use of %v is %v", i, path, Path(other), used)
			}
		}
		e.locked(func() {
			for n := first; n < p.a.sent; n++ {
				if !e.got[n] {
					p.t.Fatalf("end %d lacks datagram %d", i, n)
				}
			}
			e.last = time.Time{}
		})
	}
}

func (p *pair) neverSilentFor(d time.Duration) {
	p.t.Helper()
	for i, e := range p.ends() {
		e.locked(func() {
			if p.t.Logf("end %d waited %v at most", i, e.gap); e.gap > d {
				p.t.Errorf("that is over %v", d)
			}
		})
	}
}
