package lane

import (
	"encoding/binary"
	"time"

	"github.com/evenstep/evenstep/internal/bufpool"
)

const (
	probeGap = 250 * time.Millisecond
	// A lane that has been down for slowProbeAfter is probed only every slowProbeGap.
	slowProbeAfter = 5 * time.Second
	slowProbeGap   = 2 * time.Second
	downAfter      = time.Second
	// While payloads pass, silence probably means that a NAT has moved us.
	activeFor       = 10 * time.Second
	activeKeepAlive = time.Second
	// A client's lone payload within replyWithin of a packet from the server is mostly
	// an acknowledgement itself. Such replies ask for one only every askEvery.
	replyWithin = 50 * time.Millisecond
	askEvery    = 500 * time.Millisecond
)

// A Source has records to send.
type Source interface {
	// Peek returns the next record, or nil. It is valid until Pop.
	Peek(now time.Duration) []byte
	Pop()
}

// Check takes the lane down if it has gone unanswered for too long.
func (l *Lane) Check(now time.Duration) {
	if now >= l.downAt() {
		l.setUp(false, now)
	}
}

func (l *Lane) downAt() time.Duration {
	if !l.up || l.waitingSince == 0 {
		return Never
	}
	return l.waitingSince + downAfter + 2*l.gauge.rtt
}

// probeAt returns when to send an empty packet that asks.
func (l *Lane) probeAt(keepAlive, now time.Duration) time.Duration {
	switch {
	case l.up && l.waitingSince != 0:
		return l.asked + probeGap + l.gauge.rtt
	case !l.client:
		return Never
	case !l.up && now-l.changedAt < slowProbeAfter:
		return l.asked + probeGap
	case !l.up:
		return l.asked + min(slowProbeGap, keepAlive)
	case now-l.activeAt < activeFor:
		keepAlive = min(keepAlive, activeKeepAlive)
	}
	// Acknowledgements alone do not count, since they measure nothing for this end.
	return min(l.heard, l.asked) + keepAlive
}

// Flush sends what is due, and as much of source, which may be nil, as the
// rate allows. It returns when it must next be called.
func (l *Lane) Flush(source Source, keepAlive, now time.Duration) (next time.Duration) {
	buf := bufpool.Get()
	defer buf.Release()
	next = l.groups.expire(now, l.dropFragments)
	if l.challenged {
		l.challenged = false
		l.send(buf, &contents{flags: flagChallenge | flagAsks, challenge: l.challenge}, l.candidate, nil, now)
	}
	if l.peer.Via == nil {
		return next
	}
	for l.cutter.busy() || source != nil && source.Peek(now) != nil {
		if ready := l.gauge.readyAt(); ready > now {
			next = min(next, ready)
			break
		}
		l.sendPayload(buf, source, now)
	}
	if probe := now >= l.probeAt(keepAlive, now); probe || l.responds || l.owed > 0 && now >= l.ackAt {
		c := contents{}
		if probe || !l.up {
			c.flags = flagAsks
		}
		l.send(buf, &c, l.peer, nil, now)
	}
	if l.owed > 0 {
		next = min(next, l.ackAt)
	}
	return min(next, l.probeAt(keepAlive, now), l.downAt())
}

func (l *Lane) sendPayload(buf *bufpool.Buffer, source Source, now time.Duration) {
	c := contents{flags: flagAsks}
	if l.client && l.up && now-l.heard < replyWithin && now-l.payloadAt >= replyWithin && now-l.asked < askEvery {
		c.flags = 0
	}
	l.activeAt, l.payloadAt = now, now
	if !l.cutter.busy() {
		record := source.Peek(now)
		if len(record) <= MaxPayload {
			l.send(buf, &c, l.peer, source, now)
			return
		}
		l.cutter.start(record)
		source.Pop()
	}
	c.flags |= flagFragment
	c.piece, c.payload = l.cutter.take()
	l.send(buf, &c, l.peer, nil, now)
}

// send sends one packet with c's payload and as many records of source as fit.
func (l *Lane) send(buf *bufpool.Buffer, c *contents, to Addr, source Source, now time.Duration) {
	if highest := l.window.Highest(); highest != 0 {
		c.flags |= flagAck
		c.ack, l.owed = ack{highest, l.window.Below(), now - l.highestAt}, 0
	}
	if l.responds {
		c.flags |= flagResponse
		c.response, l.responds = l.response, false
	}
	l.gauge.sent++
	b := binary.LittleEndian.AppendUint32(append(buf.B[:0], packetType), l.ID)
	b = c.appendHead(binary.LittleEndian.AppendUint64(b, l.gauge.sent))
	full, payload := len(b)+MaxPayload, source != nil || len(c.payload) > 0
	b = append(b, c.payload...)
	for source != nil {
		record := source.Peek(now)
		if record == nil || len(b)+len(record) > full {
			break
		}
		b = append(b, record...)
		source.Pop()
	}
	copy(l.nonce[4:], b[5:headerSize])
	copy(l.header[:], b)
	buf.B = l.out.Seal(b[:headerSize], l.nonce[:], b[headerSize:], l.header[:])

	asks := c.flags&flagAsks != 0
	l.gauge.noteSent(len(buf.B), asks || payload, now)
	if asks {
		if l.asked = now; l.waitingSince == 0 {
			l.waitingSince = now
		}
	}
	to.Via.Carry(buf.B, to.To)
}
