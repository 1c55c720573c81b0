package latest

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/evenstep/evenstep/internal/drop"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/wire"
)

const (
	// MaxSoftSlots bounds a sender's soft slots. A receiver allows twice as
	// many, since the two forget a seat at different moments.
	MaxSoftSlots = 4096
	// maxAge is how long a realtime message may wait before it is worthless.
	maxAge        = time.Second
	longestResend = 4 * time.Second
	// stampsPerSettle keeps a settle inside one datagram.
	stampsPerSettle = 100
	never           = time.Duration(math.MaxInt64)
)

// A value is the newest message of a soft slot.
type value struct {
	message frame.Message // Stamp is 0 once it is settled
	due     time.Duration
	tries   uint
	listed  bool // in unsettled
}

// A Sender holds what has yet to leave, by whichever path.
type Sender struct {
	Dropped drop.Counter

	queue Queue
	stamp uint64

	soft      map[Slot]*value
	byStamp   map[uint64]*value
	unsettled []*value
	softSize  int
	due       time.Duration // no unsettled value is due before it
	released  time.Duration

	settles []uint64 // stamps that the peer must hear of
	settle  []byte   // the record of the first of them, once peeked
}

// Size returns roughly the bytes that the sender holds.
func (s *Sender) Size() int { return s.queue.Size() + s.softSize }

// Stamp returns the next stamp.
func (s *Sender) Stamp() uint64 {
	s.stamp++
	return s.stamp
}

// Put takes a copy of a stamped message.
func (s *Sender) Put(m *frame.Message, now time.Duration) *wire.Error {
	if m.Class == wire.Realtime {
		if s.queue.Put(m, now) {
			s.Dropped(drop.Replaced)
		}
		return nil
	}
	v := s.soft[SlotOf(m)]
	switch {
	case v != nil:
		if v.message.Stamp != 0 && v.tries == 0 {
			s.Dropped(drop.Replaced)
		}
		s.forget(v)
	case len(s.soft) >= MaxSoftSlots:
		return wire.ErrTooManyKeys.With("limit", MaxSoftSlots)
	default:
		if s.soft == nil {
			s.soft, s.byStamp = make(map[Slot]*value), make(map[uint64]*value)
		}
		v = new(value)
		s.soft[SlotOf(m)] = v
	}
	body := append(v.message.Body[:0], m.Body...)
	v.message, v.due, v.tries = *m, now, 0
	v.message.Body = body
	s.byStamp[m.Stamp], s.softSize, s.due = v, s.softSize+len(body), min(s.due, now)
	if !v.listed {
		v.listed, s.unsettled = true, append(s.unsettled, v)
	}
	return nil
}

// forget makes v hold nothing that needs sending.
func (s *Sender) forget(v *value) {
	m := &v.message
	delete(s.byStamp, m.Stamp)
	s.softSize -= len(m.Body)
	m.Stamp, m.Body = 0, m.Body[:0]
	if cap(m.Body) > 256 {
		m.Body = nil
	}
}

// Settled takes the body of a settle.
func (s *Sender) Settled(stamps []byte) {
	for {
		stamp, n := binary.Uvarint(stamps)
		if n <= 0 {
			return
		}
		if v := s.byStamp[stamp]; v != nil {
			s.forget(v)
		}
		stamps = stamps[n:]
	}
}

// Settle arranges to tell the peer that its soft message has arrived. Beyond
// the bound it does nothing, and the peer sends the message again.
func (s *Sender) Settle(stamp uint64) {
	if len(s.settles) < MaxSoftSlots {
		s.settles = append(s.settles, stamp)
	}
}

// Release queues the soft messages that are due, at most once a gap. It returns
// when it must next be called.
func (s *Sender) Release(gap, rtt, now time.Duration) time.Duration {
	if len(s.byStamp) == 0 {
		return never
	}
	if at := max(s.due, s.released+gap); at > now {
		return at
	}
	s.due = never
	s.unsettled = slices.DeleteFunc(s.unsettled, func(v *value) bool {
		if v.listed = v.message.Stamp != 0; !v.listed {
			return true
		}
		if v.due <= now {
			s.queue.Put(&v.message, now)
			v.due = now + min((2*rtt+200*time.Millisecond)<<min(v.tries, 5), longestResend)
			v.tries++
			s.released = now
		}
		s.due = min(s.due, v.due)
		return false
	})
	return max(s.due, s.released+gap)
}

// Hurry makes every unsettled message due, because the path has changed.
func (s *Sender) Hurry() {
	s.due = 0
	for _, v := range s.unsettled {
		v.due, v.tries = 0, 0
	}
}

// ForgetSeat drops a seat's soft slots.
func (s *Sender) ForgetSeat(seat uint64) {
	maps.DeleteFunc(s.soft, func(slot Slot, v *value) bool {
		if slot.Seat == seat {
			s.forget(v)
		}
		return slot.Seat == seat
	})
}

// Waiting reports whether Peek may have a record.
func (s *Sender) Waiting() bool { return s.queue.Front() != nil || len(s.settles)+len(s.settle) > 0 }

// Peek returns the next record to send, or nil. It is valid until Pop.
func (s *Sender) Peek(now time.Duration) []byte {
	if len(s.settle) == 0 && len(s.settles) > 0 {
		s.packSettles()
	}
	if len(s.settle) > 0 {
		return s.settle
	}
	for e := s.queue.Front(); e != nil; e = s.queue.Front() {
		if e.Class == wire.Soft || now-e.Since < maxAge {
			return e.Record
		}
		s.queue.Pop()
		s.Dropped(drop.Expired)
	}
	return nil
}

// packSettles is apart from Peek, whose every call would need its kilobyte of stack.
func (s *Sender) packSettles() {
	var space [stampsPerSettle * binary.MaxVarintLen64]byte
	body, n := space[:0], min(len(s.settles), stampsPerSettle)
	for _, stamp := range s.settles[:n] {
		body = binary.AppendUvarint(body, stamp)
	}
	s.settles = slices.Delete(s.settles, 0, n)
	s.settle = frame.AppendRecord(s.settle, &frame.Message{ID: frame.Settle, Body: body})
}

// Pop removes the record that Peek returned.
func (s *Sender) Pop() {
	if len(s.settle) > 0 {
		s.settle = s.settle[:0]
	} else {
		s.queue.Pop()
	}
}
