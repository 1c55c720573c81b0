package netsim

import (
	"syscall"
	"time"
)

// packetBytes is about what TCP fits in an Ethernet frame.
const packetBytes = 1400

// The kinds are TCP's, so that opening and closing cross the link as data does
// and suffer the same faults.
type packetKind uint8

const (
	payload packetKind = iota
	syn
	synAck
	ack // the last step of the handshake; data is not acknowledged
	fin
	rst
)

type packet struct {
	kind    packetKind
	data    []byte
	due     time.Time // when it arrives, or if it is waiting, when it is sent again
	waiting bool
}

// send puts p in flight. The caller then advances the link.
func (c *conn) send(p packet) {
	if c.detached {
		return
	}
	if c.link.silent&c.dir == 0 { // otherwise Restore schedules it
		c.schedule(time.Now(), &p)
	}
	c.flight = append(c.flight, &p)
}

func (c *conn) schedule(now time.Time, p *packet) {
	profile := &c.link.profile
	if end, out := c.link.outageAt(now); out {
		c.resendAt(end, p)
		return
	}
	way := c.link.way(c.dir)
	if excess := way.wait(now) - profile.Queue; profile.Queue > 0 && excess > 0 {
		// Never before there is room, or a timeout in step with a trace's gaps
		// would starve the stream.
		way.traffic.StreamOverflows++
		c.resendAt(now.Add(max(profile.RTT+minRetransmit, excess)), p)
		return
	}
	left := way.pass(now, len(p.data))
	p.due, p.waiting = left.Add(profile.retransmitTime(&c.loss)+profile.flightTime(c.loss.rand)), false
}

// resendAt takes no capacity until then, so others may use it meanwhile.
func (c *conn) resendAt(at time.Time, p *packet) {
	p.due, p.waiting = at, true
	c.link.agenda.add(event{at: at, sender: c, packet: p})
}

// resend does nothing if Restore has sent p since, or is yet to.
func (c *conn) resend(at time.Time, p *packet) {
	if p.waiting && p.due.Equal(at) && !c.detached && c.link.silent&c.dir == 0 {
		c.schedule(at, p)
	}
}

func (c *conn) receive(p packet) {
	switch p.kind {
	case syn:
		if c.listener = c.link.network.newestListener(); c.listener == nil {
			c.refuse()
			return
		}
		c.addr = c.listener.addr
		c.send(packet{kind: synAck})
	case synAck:
		c.established = true
		c.send(packet{kind: ack})
	case ack:
		c.established = true
		if !c.listener.offer(c) {
			c.closed = true
			c.refuse()
		}
	case payload:
		if c.closed {
			c.refuse()
			return
		}
		c.inbox.Write(p.data)
	case fin:
		c.eof = true
	case rst:
		if c.established {
			c.fail(syscall.ECONNRESET)
		} else {
			c.fail(syscall.ECONNREFUSED)
		}
		c.link.drop(c)
	}
	c.changed.Broadcast()
}

// refuse tells the peer, once, that nobody will read what it sends.
func (c *conn) refuse() {
	if !c.refused {
		c.refused = true
		c.send(packet{kind: rst})
	}
}

func (c *conn) fail(err error) {
	c.err = err
	c.changed.Broadcast()
}

func (c *conn) detach() {
	c.detached, c.flight = true, nil
}
