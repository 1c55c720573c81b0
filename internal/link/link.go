// Package link is the bookkeeping that both ends of a session share:
// numbering, acknowledgement, replay after a resume, heartbeats and the clock.
//
// It is a state machine. Frames and the time go in, bytes and messages come
// out; it starts no goroutine, reads no clock and takes no lock. Times are
// durations since the Unix epoch on the caller's monotonic clock.
package link

import (
	"time"

	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/wire"
)

const (
	// ackBytes is how much may wait before an ack leaves by itself.
	ackBytes = 16 << 10
	// writeBytes is where AppendOutput stops, so that a heartbeat never waits
	// behind a long backlog.
	writeBytes = 48 << 10
)

// Limits are the sizes and times that hello settles.
type Limits struct {
	MaxMessage, MaxQueued int
	Interval, Timeout     time.Duration
}

// A Sink takes whole messages in order. The body is valid during the call.
type Sink interface {
	Deliver(m frame.Message)
}

// A Link is one end of a session.
type Link struct {
	Limits *Limits
	Clock  Clock

	out outbox

	received     uint64 // the last number that came
	ackable      uint64 // the last number that the owner has taken
	ackSent      uint64
	receivedSize int // bytes after ackable
	ackableSize  int // bytes after ackSent, up to ackable
	pieces       []byte
	piecesID     wire.ID

	pulse pulse
	busy  bool // something was queued since the last Shrink
}

// Received returns the last number that came, for a resume.
func (l *Link) Received() uint64 { return l.received }

// Queued returns the bytes that the peer has not acknowledged.
func (l *Link) Queued() int { return l.out.size() }

// Queue accepts m, or refuses it and changes nothing.
func (l *Link) Queue(m *frame.Message) *wire.Error {
	if len(m.Body) > l.Limits.MaxMessage {
		return wire.ErrTooLarge.With("limit", l.Limits.MaxMessage)
	}
	before := len(l.out.buf)
	l.out.buf = frame.AppendPieces(l.out.buf, m)
	if l.out.size() > l.Limits.MaxQueued {
		l.out.buf = l.out.buf[:before]
		return wire.ErrQueueFull
	}
	l.busy = true
	return nil
}

// QueueRecords is Queue for the output of frame.AppendPieces.
func (l *Link) QueueRecords(records []byte) *wire.Error {
	if l.out.size()+len(records) > l.Limits.MaxQueued {
		return wire.ErrQueueFull
	}
	l.out.buf = append(l.out.buf, records...)
	l.busy = true
	return nil
}

// Resume prepares to send everything after peerReceived on a new connection.
// It reports false if that is impossible, which calls for a resync.
func (l *Link) Resume(peerReceived uint64) bool {
	l.ackSent = 0 // the last ack may have been lost
	return l.out.rewind(peerReceived)
}

// Reset drops what is queued and starts both directions from 1.
func (l *Link) Reset() {
	*l = Link{Limits: l.Limits, Clock: l.Clock, pulse: l.pulse}
}

// Shrink gives back the queue's memory if it was not needed since the last
// call. Call it with Tick.
func (l *Link) Shrink() {
	if !l.busy && l.out.size() == 0 {
		l.out.buf = nil
	}
	l.busy = false
}

// Acknowledge lets the peer forget everything received so far.
func (l *Link) Acknowledge() {
	l.ackable = l.received
	l.ackableSize += l.receivedSize
	l.receivedSize = 0
}

// HasOutput reports whether AppendOutput would append anything.
func (l *Link) HasOutput() bool {
	return l.out.cursor < len(l.out.buf) || l.pulse.due() || l.ackableSize >= ackBytes
}

// AppendOutput appends the frames for one write.
func (l *Link) AppendOutput(dst []byte, now func() time.Duration) []byte {
	if !l.HasOutput() {
		return dst
	}
	var ack uint64
	if l.ackable > l.ackSent {
		ack, l.ackSent = l.ackable, l.ackable
	}
	l.ackableSize = 0
	if l.pulse.due() {
		dst, ack = l.pulse.appendBeat(dst, now(), ack), 0
	}
	for start := len(dst); l.out.cursor < len(l.out.buf) && len(dst)-start < writeBytes; {
		dst, ack = l.out.appendFrame(dst, ack), 0
	}
	if ack != 0 {
		dst = frame.Append(dst, &frame.Frame{Message: frame.Message{ID: frame.Ack}, Ack: ack})
	}
	return dst
}

// Receive applies f's ack, then takes it in if it is numbered or a heartbeat.
// An error must close the connection; the link can still be resumed.
func (l *Link) Receive(f *frame.Frame, now time.Duration, sink Sink) *wire.Error {
	if f.Ack > l.out.acked && !l.out.acknowledge(f.Ack) {
		return wire.ErrProtocol.With("cause", "ack")
	}
	switch {
	case f.Seq == 0 && (f.Batch || f.ID.Module() != 0):
		return wire.ErrSequenceGap
	case f.Seq == 0 && f.ID == heartbeatID:
		return l.pulse.receiveBeat(f.Body, now, &l.Clock)
	case f.Seq == 0:
		return nil
	case f.Seq != frame.Seq(l.received+1):
		return wire.ErrSequenceGap
	case !f.Batch:
		// As a record it would have up to this much more than its body.
		const recordOverhead = 32
		return l.receive(&f.Message, len(f.Body)+recordOverhead, sink)
	}
	var m frame.Message
	for rest := f.Body; len(rest) > 0; {
		size := frame.ParseRecord(&m, rest)
		if size == 0 {
			return wire.ErrBadFrame.With("cause", "record")
		}
		if err := l.receive(&m, size, sink); err != nil {
			return err
		}
		rest = rest[size:]
	}
	return nil
}

func (l *Link) receive(m *frame.Message, size int, sink Sink) *wire.Error {
	switch {
	case m.ID.Module() == 0:
		return wire.ErrProtocol.With("cause", "module 0 is never numbered")
	case len(l.pieces)+len(m.Body) > l.Limits.MaxMessage:
		return wire.ErrTooLarge.With("limit", l.Limits.MaxMessage)
	case m.Fragment && len(m.Body) < frame.MinPiece, l.pieces != nil && m.ID != l.piecesID:
		return wire.ErrBadFrame.With("cause", "fragment")
	}
	l.received++
	l.receivedSize += size
	if m.Fragment {
		l.pieces, l.piecesID = append(l.pieces, m.Body...), m.ID
		return nil
	}
	if l.pieces != nil {
		m.Body, l.pieces = append(l.pieces, m.Body...), nil
	}
	sink.Deliver(*m)
	return nil
}

// Advances reports whether ack would free anything.
func (l *Link) Advances(ack uint64) bool { return ack > l.out.acked }
