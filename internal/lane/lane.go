// Package lane is one end of a datagram lane: encryption, replay protection,
// acknowledgements, liveness, address validation, fragments and pacing.
// docs/lane.md is its specification.
//
// It is a state machine: it starts no goroutine, reads no clock and takes no
// lock, and packets leave through a Carrier that the caller supplies.
package lane

import (
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"math"
	"net/netip"
	"time"

	"github.com/evenstep/evenstep/internal/drop"
	"github.com/evenstep/evenstep/internal/replay"
	"github.com/evenstep/evenstep/internal/seal"
)

// Never is a time that does not come.
const Never = time.Duration(math.MaxInt64)

const (
	ackDelay = 50 * time.Millisecond
	// A server waits longer for a packet of its own to carry the acknowledgement,
	// since in a quiet world lone ones would be a fifth of what it sends. This
	// must stay under probeGap.
	serverAckDelay = 220 * time.Millisecond
	// That time is rounded down to a multiple of ackGrid, so that the lone ones of
	// all sessions share a wake-up and a system call.
	ackGrid    = 20 * time.Millisecond
	ackPackets = 16
	// wornAfter is a count of packets far inside AES-GCM's limits.
	wornAfter = 1 << 24
)

// A Carrier moves packets.
type Carrier interface {
	// Carry never blocks and does not keep packet.
	Carry(packet []byte, to netip.AddrPort)
}

// An Addr is where a packet came from or goes to. The zero Addr is nowhere.
type Addr struct {
	Via Carrier
	To  netip.AddrPort
}

// A Lane is not safe for concurrent use.
type Lane struct {
	ID uint32

	client  bool
	dropped drop.Counter
	out, in cipher.AEAD
	nonce   [12]byte // here, because what goes through an interface cannot stay on the stack
	header  [headerSize]byte
	gauge   gauge
	cutter  cutter

	fragmented tally

	window    replay.Window
	highestAt time.Duration
	groups    groups
	owed      int           // packets that asked and have had no acknowledgement
	ackAt     time.Duration // when one must leave, if any is owed

	peer       Addr // validated
	candidate  Addr
	challenge  [8]byte
	challenged bool // a packet from the candidate has earned one
	response   [8]byte
	responds   bool
	moved      bool

	up           bool
	changedAt    time.Duration // when up last changed
	waitingSince time.Duration // the first packet that asked since the last progress, or 0
	heard, asked time.Duration
	payloadAt    time.Duration // when one last left
	activeAt     time.Duration // when a payload last passed
}

// New returns one end of a lane. A client's needs SetPeer.
func New(id uint32, clientKey, serverKey [16]byte, client bool, dropped drop.Counter, now time.Duration) *Lane {
	l := &Lane{ID: id, client: client, dropped: dropped, out: seal.GCM(serverKey), in: seal.GCM(clientKey), changedAt: now}
	if client {
		l.out, l.in = l.in, l.out
	}
	l.gauge.restart(now)
	return l
}

// SetPeer tells a client's lane where the server is, which it then probes at once.
func (l *Lane) SetPeer(peer Addr, now time.Duration) {
	l.peer = peer
	l.gauge.restart(now)
	l.up, l.changedAt, l.waitingSince, l.asked = false, now, 0, 0
}

// Peer returns where data goes, or the zero Addr.
func (l *Lane) Peer() Addr { return l.peer }

// Up reports whether packets are known to cross in both directions.
func (l *Lane) Up() bool { return l.up }

// Heard returns when an authentic packet last came, or 0.
func (l *Lane) Heard() time.Duration { return l.heard }

// Worn reports whether it is time for new keys.
func (l *Lane) Worn() bool { return max(l.gauge.sent, l.window.Highest()) >= wornAfter }

// TakeMoved reports once that the server has seen the client at a new address.
func (l *Lane) TakeMoved() (moved bool) {
	moved, l.moved = l.moved, false
	return moved
}

// Measures returns the smoothed round trip, how much of it is a queue, and the
// recent share of packets lost.
func (l *Lane) Measures() (rtt, queue time.Duration, loss float64) {
	return l.gauge.rtt, l.gauge.queue, l.gauge.loss
}

// Receive opens, in place, a packet that ParseID has accepted. It returns the
// records that the packet carries or completes.
func (l *Lane) Receive(packet []byte, from Addr, now time.Duration) (records []byte, authentic bool) {
	number := binary.LittleEndian.Uint64(packet[5:])
	if !l.window.Fresh(number) {
		l.dropped(drop.Replayed)
		return nil, false
	}
	copy(l.nonce[4:], packet[5:headerSize])
	plain, err := l.in.Open(packet[headerSize:headerSize], l.nonce[:], packet[headerSize:], packet[:headerSize])
	if err != nil {
		l.dropped(drop.Forged)
		return nil, false
	}
	newest := number > l.window.Highest()
	l.window.Mark(number)
	if l.heard = now; newest {
		l.highestAt = now
	}
	var c contents
	if !c.parse(plain) {
		l.dropped(drop.Malformed)
		return nil, true
	}
	if !l.client {
		l.validate(&c, from, newest, now)
	} else if c.flags&flagChallenge != 0 {
		// Only a new address gets a new challenge.
		l.moved = l.moved || l.response != [8]byte{} && l.response != c.challenge
		l.response, l.responds = c.challenge, true
	}
	if c.flags&flagAck != 0 && l.gauge.noteAck(c.ack, now) {
		l.waitingSince = 0
		l.setUp(l.peer.Via != nil, now)
	}
	if c.flags&flagAsks != 0 {
		l.oweAck(len(c.payload) == 0, now)
	}
	if len(c.payload) > 0 {
		l.activeAt = now
	}
	if c.flags&flagFragment != 0 {
		return l.reassemble(&c, now), true
	}
	return c.payload, true
}

func (l *Lane) oweAck(probe bool, now time.Duration) {
	if l.owed++; probe || l.owed >= ackPackets {
		l.ackAt = now
	} else if l.owed == 1 && l.client {
		l.ackAt = now + ackDelay
	} else if l.owed == 1 {
		l.ackAt = (now + serverAckDelay).Truncate(ackGrid)
	}
}

func (l *Lane) setUp(up bool, now time.Duration) {
	if up != l.up {
		l.up, l.changedAt = up, now
	}
}

// validate follows the client to a new address. An old packet cannot start
// that, or whoever recorded one could steer the lane.
func (l *Lane) validate(c *contents, from Addr, newest bool, now time.Duration) {
	if c.flags&flagResponse != 0 && l.candidate.Via != nil && c.response == l.challenge {
		if l.peer.Via != nil {
			l.gauge.restart(now)
		}
		l.peer, l.candidate, l.challenged, l.waitingSince = l.candidate, Addr{}, false, 0
		l.setUp(true, now)
	}
	if from == l.peer {
		return
	}
	if newest && from != l.candidate {
		l.candidate = from
		_, _ = rand.Read(l.challenge[:]) // never fails
	}
	l.challenged = l.challenged || from == l.candidate
}
