// Package latest keeps the promises of the realtime and soft classes: the
// newest message of a slot wins, and a soft one is resent until it is settled.
// docs/protocol.md, "Realtime and soft", is its specification. It does no I/O
// and reads no clock.
package latest

import (
	"slices"
	"time"

	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/wire"
)

// MaxBody bounds a realtime or soft body, so that its record fits in the 32
// pieces that the lane can join.
const MaxBody = 32 << 10

// A Slot is what a newer message replaces an older one in.
type Slot struct {
	Seat, Key uint64
	ID        wire.ID
	// So that an unsealed copy, which is refused later, displaces no sealed one.
	Sealed bool
}

// SlotOf returns m's slot, which counts only if m is keyed.
func SlotOf(m *frame.Message) Slot { return Slot{m.Seat, m.Key, m.ID, m.Sealed} }

// An Entry is a message in a Queue.
type Entry struct {
	Record []byte
	Since  time.Duration
	Class  wire.Class
	slot   Slot
	keyed  bool
	listed bool // in bySlot
}

// entryCost is added to a record's size, so that a bound in bytes also bounds
// a queue of empty messages.
const entryCost = 96

// A Queue is first in, first out, except that a message takes the place of a
// waiting one of its slot. The zero Queue is empty.
type Queue struct {
	entries []*Entry
	head    int
	bySlot  map[Slot]*Entry // but for one that found the queue empty, as most do
	free    []*Entry
	size    int
}

// Size returns roughly the bytes that the queue holds.
func (q *Queue) Size() int { return q.size }

// Put adds a copy of m, and reports whether it replaced another.
func (q *Queue) Put(m *frame.Message, now time.Duration) (replaced bool) {
	slot := SlotOf(m)
	var e *Entry
	if front := q.Front(); m.Keyed && front != nil {
		if e = front; !e.keyed || e.slot != slot {
			e = q.bySlot[slot]
		}
	}
	if replaced = e != nil; replaced {
		q.size -= len(e.Record)
	} else {
		e = q.push(slot, m.Keyed)
	}
	e.Record, e.Since, e.Class = frame.AppendRecord(e.Record[:0], m), now, m.Class
	q.size += len(e.Record)
	return replaced
}

func (q *Queue) push(slot Slot, keyed bool) (e *Entry) {
	if n := len(q.free); n > 0 {
		e, q.free = q.free[n-1], q.free[:n-1]
	} else {
		e = new(Entry)
	}
	if e.slot, e.keyed, e.listed = slot, keyed, keyed && q.Front() != nil; e.listed {
		if q.bySlot == nil {
			q.bySlot = make(map[Slot]*Entry)
		}
		q.bySlot[slot] = e
	}
	if q.head > len(q.entries)/2 {
		q.entries, q.head = slices.Delete(q.entries, 0, q.head), 0
	}
	q.entries = append(q.entries, e)
	q.size += entryCost
	return e
}

// Front returns the oldest entry, or nil. It is valid until the queue changes.
func (q *Queue) Front() *Entry {
	if q.head == len(q.entries) {
		return nil
	}
	return q.entries[q.head]
}

// Pop removes the oldest entry.
func (q *Queue) Pop() {
	e := q.entries[q.head]
	q.entries[q.head] = nil
	q.head++
	q.size -= entryCost + len(e.Record)
	if e.listed {
		delete(q.bySlot, e.slot)
	}
	// Enough for a busy tick, without a burst pinning its memory for good.
	const maxFree, maxKept = 128, 1 << 10
	if len(q.free) < maxFree && cap(e.Record) <= maxKept {
		q.free = append(q.free, e)
	}
}
