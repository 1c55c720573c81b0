package link

import (
	"time"

	"github.com/evenstep/evenstep/internal/bufpool"
	"github.com/evenstep/evenstep/internal/drop"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/lane"
	"github.com/evenstep/evenstep/internal/latest"
	"github.com/evenstep/evenstep/wire"
)

const (
	// LaneSilence is how long a lane without a control connection may be
	// silent before the peer counts as gone.
	LaneSilence = 3 * time.Second
	// loneKeepAlive lets several keep-alives be lost within LaneSilence.
	loneKeepAlive = 500 * time.Millisecond

	softGap     = 50 * time.Millisecond
	weakSoftGap = 500 * time.Millisecond

	// A link is weak beyond any of these.
	weakRTT   = 400 * time.Millisecond
	weakQueue = 150 * time.Millisecond
	weakLoss  = 0.12
)

// A Gate is a Sink that also takes realtime and soft messages.
type Gate interface {
	Sink
	// Admit returns why m must be dropped before it is opened or counted as
	// seen, or "". A soft message that is dropped here is sent again.
	Admit(m frame.Message) drop.Reason
}

type path uint8

const (
	noPath path = iota
	byStream
	byLane
)

// fast is the state of the realtime and soft classes and of the lanes. A
// session that uses none of them has none.
type fast struct {
	sender     latest.Sender
	filter     latest.Filter
	lane, next *lane.Lane // next takes over when it is up
	path       path       // as of the last Flush
}

func (l *Link) fastState() *fast {
	if l.fast == nil {
		l.fast = &fast{sender: latest.Sender{Dropped: l.Limits.drop}}
	}
	return l.fast
}

func (l *Limits) drop(reason drop.Reason) {
	if l.Dropped != nil {
		l.Dropped(reason)
	}
}

// QueueLatest accepts a realtime or soft message, or refuses it and changes
// nothing. Flush must follow.
func (l *Link) QueueLatest(m *frame.Message, now time.Duration) *wire.Error {
	f := l.fastState()
	switch {
	case m.Sealed && l.Keys == nil:
		return wire.ErrSealingRequired
	case m.Class == wire.Realtime && l.pathAt(now) == noPath:
		l.Limits.drop(drop.NoPath)
		return nil
	case f.sender.Size()+len(m.Body) > l.Limits.MaxQueued:
		return wire.ErrQueueFull
	}
	stamped := *m
	stamped.Stamp = f.sender.Stamp()
	if m.Sealed {
		buf := bufpool.Get()
		defer buf.Release()
		buf.B = l.Keys.Seal(buf.B, &stamped)
		stamped.Body = buf.B
	}
	return f.sender.Put(&stamped, now)
}

// ForgetSeat drops the slots of a seat that has ended.
func (l *Link) ForgetSeat(seat uint64) {
	if f := l.fast; f != nil {
		f.sender.ForgetSeat(seat)
		f.filter.ForgetSeat(seat)
	}
}

// AddLane adds a lane, which replaces the present one once it is up.
func (l *Link) AddLane(id uint32, clientKey, serverKey [16]byte, client bool, now time.Duration) *lane.Lane {
	f := l.fastState()
	f.next = lane.New(id, clientKey, serverKey, client, f.sender.Dropped, now)
	return f.next
}

// Lanes returns the present lane and the one that is to replace it. Either may be nil.
func (l *Link) Lanes() [2]*lane.Lane {
	if l.fast == nil {
		return [2]*lane.Lane{}
	}
	return [2]*lane.Lane{l.fast.lane, l.fast.next}
}

// LaneAliveUntil returns until when the lane vouches for the peer's presence.
func (l *Link) LaneAliveUntil() time.Duration {
	if ln := l.Lanes()[0]; ln != nil {
		return ln.Heard() + LaneSilence
	}
	return 0
}

func (l *Link) pathAt(now time.Duration) path {
	switch ln := l.Lanes()[0]; {
	case ln != nil && ln.Up():
		return byLane
	case l.connected:
		return byStream
	case now < l.LaneAliveUntil():
		return byLane
	}
	return noPath
}

// Flush sends the datagrams that are due, and may leave output for the stream.
// It returns when it must next be called, or lane.Never.
func (l *Link) Flush(now time.Duration) time.Duration {
	f := l.fast
	if f == nil {
		return lane.Never
	}
	if f.next != nil && f.next.Up() {
		f.lane, f.next = f.next, nil
	}
	if f.lane != nil {
		f.lane.Check(now)
	}
	if path := l.pathAt(now); path != f.path {
		f.path = path
		f.sender.Hurry()
	}
	next := lane.Never
	if f.path != noPath {
		quality, gap := l.Quality(now), softGap
		if quality.Weak {
			gap = weakSoftGap
		}
		next = f.sender.Release(gap, quality.RTT, now)
	}
	keepAlive := l.Limits.Interval
	if !l.connected {
		keepAlive = loneKeepAlive
	}
	if f.lane != nil {
		var source lane.Source
		if f.path == byLane {
			source = &f.sender
		}
		next = min(next, f.lane.Flush(source, keepAlive, now))
	}
	if f.next != nil {
		next = min(next, f.next.Flush(nil, keepAlive, now))
	}
	return next
}

// NeedsFlush reports whether the link has any use for Flush.
func (l *Link) NeedsFlush() bool { return l.fast != nil }

// Quality returns how the link is doing.
func (l *Link) Quality(now time.Duration) wire.Quality {
	if ln := l.Lanes()[0]; ln != nil && ln.Up() {
		rtt, queue, loss := ln.Measures()
		return wire.Quality{RTT: rtt, Loss: loss, Lane: true, Weak: rtt > weakRTT || queue > weakQueue || loss > weakLoss}
	}
	rtt := l.Clock.RTT()
	return wire.Quality{RTT: rtt, Weak: !l.connected || rtt > weakRTT || l.Overdue(now)}
}

// HasLatestWaiting reports whether realtime or soft output waits, for any path.
func (l *Link) HasLatestWaiting() bool { return l.fast != nil && l.fast.sender.Waiting() }

// HasLatestOutput reports whether Flush has left output for the stream.
func (l *Link) HasLatestOutput() bool {
	return l.fast != nil && l.fast.path == byStream && l.fast.sender.Waiting()
}

// appendLatest appends one unnumbered frame, if anything is still worth sending.
func (l *Link) appendLatest(dst []byte, now time.Duration) []byte {
	records := bufpool.Get()
	defer records.Release()
	sender, count := &l.fast.sender, 0
	for r := sender.Peek(now); r != nil && (count == 0 || len(records.B)+len(r) <= frame.MaxBatch); r = sender.Peek(now) {
		records.B = append(records.B, r...)
		sender.Pop()
		count++
	}
	if count == 0 {
		return dst
	}
	return appendRecords(dst, &frame.Frame{}, records.B, count)
}

// ReceiveDatagram takes a packet for the lane id, opening it in place, and
// reports whether it was authentic. Flush must then follow.
func (l *Link) ReceiveDatagram(id uint32, packet []byte, from lane.Addr, now time.Duration, sink Gate) bool {
	for _, ln := range l.Lanes() {
		if ln == nil || ln.ID != id {
			continue
		}
		records, authentic := ln.Receive(packet, from, now)
		if !l.receiveUnnumbered(records, sink) {
			l.Limits.drop(drop.Malformed)
		}
		return authentic
	}
	l.Limits.drop(drop.UnknownLane)
	return false
}

func (l *Link) receiveUnnumbered(records []byte, sink Sink) bool {
	var m frame.Message
	for len(records) > 0 {
		size := frame.ParseRecord(&m, records)
		if size == 0 || !l.receiveLatest(&m, sink) {
			return false
		}
		records = records[size:]
	}
	return true
}

// IsLatest reports whether an unnumbered frame is for the realtime and soft classes.
func IsLatest(f *frame.Frame) bool { return f.Batch || f.ID == frame.Settle || !f.Numbered() }

// receiveLatest reports false for a message that no sender may send unnumbered.
func (l *Link) receiveLatest(m *frame.Message, sink Sink) bool {
	if m.ID == frame.Settle {
		l.fastState().sender.Settled(m.Body)
		return true
	}
	if m.Numbered() || frame.Core(m.ID) || m.ID.Kind() != wire.Notify || m.Stamp == 0 || m.Fragment || m.Error || m.Class == wire.Soft && !m.Keyed {
		return false
	}
	f := l.fastState()
	var reason drop.Reason
	if gate, ok := sink.(Gate); ok {
		reason = gate.Admit(*m)
	}
	if reason == "" && m.Sealed && !l.Keys.Open(m) {
		reason = drop.Forged
	}
	if reason == "" {
		if reason = f.filter.Pass(m); m.Class == wire.Soft && reason != drop.TooManyKeys {
			f.sender.Settle(m.Stamp)
		}
	}
	if reason == "" {
		sink.Deliver(*m)
	} else {
		l.Limits.drop(reason)
	}
	return true
}
