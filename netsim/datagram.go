package netsim

import (
	"bytes"
	"net/netip"
	"time"
)

const (
	// maxDatagram is the most that UDP carries over IPv4.
	maxDatagram = 65507

	// maxHeld bounds the datagrams on their way in one direction of a link, and
	// those unread in one socket.
	maxHeld = 4 << 20
)

// cost is what data counts towards maxHeld; an empty datagram takes memory too.
func cost(data []byte) int { return len(data) + 128 }

// A Datagram is one packet between a client's socket and the server's.
type Datagram struct {
	Dir    Direction      // Up or Down
	Client netip.AddrPort // its source going up, its destination going down
	Data   []byte
}

// Tap shows f each datagram written to the link, before any fault. The datagram
// goes on unchanged if f returns true. f gets a copy to keep, and may call the
// link's methods. It runs on the writer's goroutine, so calls may overlap. A new
// tap replaces the old, and nil removes it.
func (l *Link) Tap(f func(Datagram) (pass bool)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tap = f
}

// Inject sends a copy of d across the link, past the tap but through all faults:
// a replayed, altered or forged datagram. Going up, d.Client may be any address,
// and replies take the link that has it, if any. The zero address stands for the
// link's newest open socket. It panics unless d.Dir is [Up] or [Down].
func (l *Link) Inject(d Datagram) {
	if d.Dir != Up && d.Dir != Down {
		panic("netsim: Datagram.Dir must be Up or Down")
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !d.Client.IsValid() {
		port := uint16(firstPort - 1) // never a socket's
		if n := len(l.sockets); n > 0 {
			port = l.sockets[n-1].port
		}
		d.Client = netip.AddrPortFrom(l.ip, port)
	}
	l.launch(d, true)
}

// write sends d, whose data it only borrows, by way of the tap.
func (l *Link) write(d Datagram) {
	l.mu.Lock()
	tap := l.tap
	l.mu.Unlock()
	pass := tap == nil || tap(Datagram{Dir: d.Dir, Client: d.Client, Data: bytes.Clone(d.Data)})

	l.mu.Lock()
	defer l.mu.Unlock()
	l.launch(d, pass)
}

func (l *Link) launch(d Datagram, passedTap bool) {
	l.advance()
	now, way, p := time.Now(), l.way(d.Dir), &l.profile
	traffic := &way.traffic
	traffic.Sent.add(d.Data)
	traffic.Largest = max(traffic.Largest, len(d.Data))

	_, out := l.outageAt(now)
	switch {
	case !passedTap:
		traffic.Tapped.add(d.Data)
	case p.BlockUDP:
		traffic.Blocked.add(d.Data)
	case p.MTU > 0 && len(d.Data) > p.MTU:
		traffic.TooLarge.add(d.Data)
	case out || l.silent&d.Dir != 0:
		traffic.Silenced.add(d.Data)
	case p.Queue > 0 && way.wait(now) > p.Queue, way.inFlight+cost(d.Data) > maxHeld:
		traffic.Overflowed.add(d.Data)
	default:
		left := way.pass(now, len(d.Data))
		way.keep()
		l.cross(left, d)
		l.advance()
	}
}

// cross takes a datagram on from the bottleneck, where a lost one has used
// capacity too and a duplicate has not.
func (l *Link) cross(left time.Time, d Datagram) {
	way, p := l.way(d.Dir), &l.profile
	if way.loss.loses(p) {
		way.traffic.Lost.add(d.Data)
		return
	}
	random, copies := way.loss.rand, 1
	if happens(random, p.Duplicate) {
		way.traffic.Duplicated.add(d.Data)
		copies++
	}
	d.Data = bytes.Clone(d.Data)
	for range copies {
		due := left.Add(p.flightTime(random))
		if happens(random, p.Reorder) {
			due = due.Add(p.RTT/2 + reorderDelay)
		}
		way.inFlight += cost(d.Data)
		l.agenda.add(event{at: due, datagram: d})
	}
}

func (l *Link) land(at time.Time, d Datagram) {
	way := l.way(d.Dir)
	way.inFlight -= cost(d.Data)
	if _, out := l.outageAt(at); out {
		way.traffic.Silenced.add(d.Data)
		return
	}
	switch to := l.receiver(d); {
	case to == nil:
		way.traffic.Unreachable.add(d.Data)
	case !to.put(d):
		way.traffic.Unread.add(d.Data)
	default:
		way.traffic.Delivered.add(d.Data)
	}
}

// receiver returns nil if no open socket is where d is going.
func (l *Link) receiver(d Datagram) *socket {
	if d.Dir == Up {
		return l.network.newestSocket()
	}
	if s := l.socketAt(d.Client.Port()); s != nil && d.Client.Addr() == l.ip {
		return &s.socket
	}
	return nil
}
