// Package link is the bookkeeping that both ends of a session share:
// the delivery classes, acknowledgement, replay after a resume, heartbeats, the
// clock, and the choice between stream and lane.
//
// It is a state machine. Frames and the time go in, bytes and messages come
// out; it starts no goroutine, reads no clock and takes no lock. Times are
// durations since the Unix epoch on the caller's monotonic clock.
package link

import (
	"time"

	"github.com/evenstep/evenstep/internal/bufpool"
	"github.com/evenstep/evenstep/internal/drop"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/seal"
	"github.com/evenstep/evenstep/wire"
)

const (
	// ackBytes is how much may wait before an ack leaves by itself.
	ackBytes = 16 << 10
	// writeBytes is where AppendOutput stops, so that a heartbeat never waits
	// behind a long backlog.
	writeBytes = 48 << 10
	// noticeWindow is how much may be unacknowledged for a notice to leave, and
	// so how much of one can be ahead of a control message.
	noticeWindow = 32 << 10
)

// Limits are the sizes and times that hello settles.
type Limits struct {
	MaxMessage, MaxQueued int
	Interval, Timeout     time.Duration
	Dropped               drop.Counter // may be nil
}

// A Sink takes whole messages in order. The body is valid during the call.
type Sink interface {
	Deliver(m frame.Message)
}

// A Link is one end of a session.
type Link struct {
	Limits *Limits
	Clock  Clock

	Keys *seal.Keys // nil without sealing

	out       outbox
	notices   []byte // records that have no number yet
	fast      *fast
	connected bool

	received     uint64 // the last number that came
	ackable      uint64 // the last number that the owner has taken
	ackSent      uint64
	receivedSize int            // bytes after ackable
	ackableSize  int            // bytes after ackSent, up to ackable
	unfinished   *[2]unfinished // of control and of notice

	pulse pulse
	busy  bool // something was queued since the last Shrink
}

// unfinished is a message of which some pieces have come.
type unfinished struct {
	id   wire.ID
	body []byte
}

// Received returns the last number that came, for a resume.
func (l *Link) Received() uint64 { return l.received }

// Queued returns the bytes that the peer has not acknowledged.
func (l *Link) Queued() int { return l.out.size() + len(l.notices) }

// Queue accepts a control or notice message, or refuses it and changes nothing.
// If m is marked as sealed, Queue seals it.
func (l *Link) Queue(m *frame.Message) *wire.Error {
	switch {
	case len(m.Body) > l.Limits.MaxMessage:
		return wire.ErrTooLarge.With("limit", l.Limits.MaxMessage)
	case !m.Sealed:
		return l.queue(m)
	case l.Keys == nil:
		return wire.ErrSealingRequired
	}
	buf := bufpool.Get()
	defer buf.Release()
	buf.B = l.Keys.Seal(buf.B, m)
	sealed := *m
	sealed.Body = buf.B
	return l.queue(&sealed)
}

func (l *Link) queue(m *frame.Message) *wire.Error {
	records := &l.out.buf
	if m.Class == wire.Notice {
		records = &l.notices
	}
	before := len(*records)
	if *records = frame.AppendPieces(*records, m); l.Queued() > l.Limits.MaxQueued {
		*records = (*records)[:before]
		return wire.ErrQueueFull
	}
	l.busy = true
	return nil
}

// QueueRecords is Queue for the output of frame.AppendPieces, of the control
// class and not sealed.
func (l *Link) QueueRecords(records []byte) *wire.Error {
	if l.Queued()+len(records) > l.Limits.MaxQueued {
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

// Reset drops what is numbered or waits to be, and starts both directions from 1.
func (l *Link) Reset() {
	*l = Link{Limits: l.Limits, Clock: l.Clock, Keys: l.Keys, pulse: l.pulse, fast: l.fast, connected: l.connected}
}

// Renew forgets the session, for another with these keys.
func (l *Link) Renew(keys *seal.Keys) {
	*l = Link{Limits: l.Limits, Clock: l.Clock, Keys: keys}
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
	return l.out.cursor < len(l.out.buf) || l.pulse.due() || l.ackableSize >= ackBytes || l.noticeDue() || l.HasLatestOutput()
}

func (l *Link) noticeDue() bool { return len(l.notices) > 0 && l.out.size() < noticeWindow }

// AppendRest appends all that is numbered or waits to be, for a session that is ending.
func (l *Link) AppendRest(dst []byte) []byte {
	l.out.buf, l.notices = append(l.out.buf, l.notices...), nil
	for l.out.cursor < len(l.out.buf) {
		dst = l.out.appendFrame(dst, 0)
	}
	return dst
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
	// Half of a write at most, so that control always gets its turn.
	start := len(dst)
	for l.HasLatestOutput() && len(dst)-start < writeBytes/2 {
		dst = l.appendLatest(dst, now())
	}
	for !l.HasLatestOutput() && l.noticeDue() {
		size := frame.RecordSize(l.notices)
		l.out.buf = append(l.out.buf, l.notices[:size]...)
		if l.notices = l.notices[size:]; len(l.notices) == 0 {
			l.notices = nil
		}
	}
	for start = len(dst); l.out.cursor < len(l.out.buf) && len(dst)-start < writeBytes; {
		dst, ack = l.out.appendFrame(dst, ack), 0
	}
	if ack != 0 {
		dst = frame.Append(dst, &frame.Frame{Message: frame.Message{ID: frame.Ack}, Ack: ack})
	}
	return dst
}

// Receive applies f's ack, then takes in its messages or its heartbeat. An
// error must close the connection. The link can still be resumed, except after
// wire.ErrBadSeal, which has cost a message.
func (l *Link) Receive(f *frame.Frame, now time.Duration, sink Sink) *wire.Error {
	if f.Ack > l.out.acked && !l.out.acknowledge(f.Ack) {
		return wire.ErrProtocol.With("cause", "ack")
	}
	switch {
	case f.Seq == 0 && IsLatest(f):
		if f.Batch && l.receiveUnnumbered(f.Body, sink) || !f.Batch && l.receiveLatest(&f.Message, sink) {
			return nil
		}
		return wire.ErrBadFrame.With("cause", "class")
	case f.Seq == 0 && f.ID.Module() != 0:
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
	var before unfinished
	class := min(m.Class, 1)
	if l.unfinished != nil {
		before = l.unfinished[class]
	}
	switch {
	case m.ID.Module() == 0 || !m.Numbered():
		return wire.ErrProtocol.With("cause", "a number on what has none")
	case len(before.body)+len(m.Body) > l.Limits.MaxMessage+seal.Overhead:
		return wire.ErrTooLarge.With("limit", l.Limits.MaxMessage)
	case m.Fragment && len(m.Body) < frame.MinPiece, before.body != nil && m.ID != before.id:
		return wire.ErrBadFrame.With("cause", "fragment")
	}
	l.received++
	l.receivedSize += size
	if m.Fragment {
		if l.unfinished == nil {
			l.unfinished = new([2]unfinished)
		}
		l.unfinished[class] = unfinished{m.ID, append(before.body, m.Body...)}
		return nil
	}
	if before.body != nil {
		m.Body, l.unfinished[class] = append(before.body, m.Body...), unfinished{}
	}
	if m.Sealed && !l.Keys.Open(m) {
		return wire.ErrBadSeal
	}
	sink.Deliver(*m)
	return nil
}

// Advances reports whether ack would free anything.
func (l *Link) Advances(ack uint64) bool { return ack > l.out.acked }
