package peerplay

import (
	"bytes"
	"crypto/ed25519"
	"encoding/binary"
	"math"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/player"
)

// A datagram is, in little-endian order:
//
//	0  u8   the sender's term, or 0 unless it is playing
//	1  u8   its input delay, in ticks
//	2  i32  the match time that it displays, in milliseconds
//	6  i16  its lag behind the receiver, in milliseconds
//	8       a chunk, with what the receiver has not acknowledged
//	        unless that has no ticks, the signature at its end
const (
	header = 8
	// shortestGap keeps three links through the server within a session's rate.
	shortestGap = 15 * lockstep.Millisecond
	// A peer that has been silent for quietAfter gets a datagram every quietGap.
	quietAfter = lockstep.Second
	quietGap   = lockstep.Second / 5
	// maxLead is how many ticks beyond the confirmed ones a peer takes.
	maxLead = 256
)

// TakeDatagram returns what is due for another place, or nil. It is valid until
// the next call.
func (p *Peer) TakeDatagram(to int) []byte {
	v, own, now := &p.views[to], &p.places[p.me], p.pace.now
	gap := 2 * p.pace.period
	switch {
	case to == p.me || p.epoch == 0 || p.places[to].left || p.player.Phase() == player.Over:
		return nil
	case v.heard && now-v.heardAt > quietAfter:
		gap = quietGap
	case own.end != v.sent:
		gap = shortestGap
	}
	if now-v.sentAt < gap {
		return nil
	}
	v.sent, v.sentAt = own.end, now
	from, term := own.end, uint32(0)
	if p.owns() {
		from, term = min(v.acked, own.end), own.term()
	}
	chunk, end := p.codec.write(&own.stream, from, own.end, p.places[to].end)
	b := append(p.datagram[:0], byte(term), byte(p.pace.delay))
	b = binary.LittleEndian.AppendUint32(b, uint32(p.pace.position/lockstep.Millisecond))
	b = binary.LittleEndian.AppendUint16(b, uint16(max(math.MinInt16, min(v.lag/lockstep.Millisecond, math.MaxInt16))))
	if b = append(b, chunk...); end > from {
		b = append(b, p.signOwn(end)...)
	}
	p.datagram = b
	return b
}

func (p *Peer) signOwn(ticks uint64) []byte {
	if p.own.ticks != ticks {
		p.own = mark{ticks, sign(p.key, p.state(p.me, ticks, p.places[p.me].sumAt(ticks)))}
	}
	return p.own.signature
}

// Receive takes a datagram that came from another place at that time, and keeps
// no reference to it. No input counts until its owner's signature covers it.
func (p *Peer) Receive(from int, datagram []byte, arrived int64) error {
	if p.ending() || p.epoch == 0 || p.receive(from, datagram, arrived) {
		return nil
	}
	p.player.Refuse()
	return ErrMalformed
}

func (p *Peer) receive(from int, b []byte, arrived int64) bool {
	if from < 0 || from >= len(p.places) || from == p.me || len(b) <= header {
		return false
	}
	pl, v, in := &p.places[from], &p.views[from], &p.codec.input
	chunk, signature := b[header:], []byte(nil)
	if cut := len(chunk) - ed25519.SignatureSize; cut > 0 {
		chunk, signature = chunk[:cut], chunk[cut:]
	}
	if p.rules.ReadInput(chunk, in) != nil {
		return false
	}
	v.heard, v.heardAt, v.acked = true, arrived, in.Ack
	if uint32(b[0]) != pl.term() || !pl.playing() || pl.held {
		v.gauge = gauge{}
		return true
	}
	position := p.pace.position + min(max(0, arrived-p.pace.now), longestFrame)
	theirs, lag := int32(binary.LittleEndian.Uint32(b[2:])), int16(binary.LittleEndian.Uint16(b[6:]))
	v.hear(position-int64(theirs)*lockstep.Millisecond, int64(lag)*lockstep.Millisecond, int64(b[1]))

	s := &p.codec.stretch
	if s.reset(in.First); in.Count == 0 {
		return true
	} else if !s.extend(in) {
		return false
	}
	// Nothing holds back a player who is away, so they follow only the umpire.
	if !p.owns() || s.first > pl.end || s.end <= pl.end || s.end > p.engine.Confirmed()+maxLead {
		return true
	}
	fork, differ := pl.fork(s)
	if differ || !p.lawful(from, s, fork) || !p.signed(from, s, fork, signature) {
		return false
	}
	pl.graft(s, fork)
	v.keep(mark{s.end, bytes.Clone(signature)})
	return true
}

// keep holds the newest signature, and enough others to upload in parts.
func (v *view) keep(m mark) {
	before, n := v.shared, len(v.marks)
	if n > 1 {
		before = v.marks[n-2].ticks
	}
	if n > 0 && v.marks[n-1].ticks < before+maxUpload/4 {
		v.marks = v.marks[:n-1]
	}
	v.marks = append(v.marks, m)
}
