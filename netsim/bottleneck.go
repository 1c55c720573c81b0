package netsim

import (
	"math"
	"time"
)

// A bottleneck is the capacity of one direction of a link, which everything on
// that link shares. It knows sizes and times, and nothing of streams.
type bottleneck struct {
	rate  int // bytes per second, or 0
	trace *Trace
	start time.Time // the trace's time 0

	tail position // behind the last packet
	kept position // behind the last packet that outlives a clear

	configured time.Time
	offered    int64 // bytes, before it was last configured
}

// A position is how much of the capacity has been promised.
type position struct {
	free time.Time // when the last packet will have left at the rate
	slot int64     // the trace's earliest slot that has room, counted across repeats
	used int       // bytes taken from that slot
}

func (b *bottleneck) configure(now time.Time, rate int, trace *Trace) {
	b.offered, b.configured = b.capacity(now), now
	b.rate = rate
	if trace != b.trace {
		b.trace, b.start = trace, now
		b.tail, b.kept = position{free: b.tail.free}, position{free: b.kept.free}
	}
}

// clear gives back the capacity promised to packets since the last keep.
func (b *bottleneck) clear() { b.tail = b.kept }

func (b *bottleneck) keep() { b.kept = b.tail }

// wait returns how long a packet queued at now would wait for its turn.
func (b *bottleneck) wait(now time.Time) time.Duration {
	trial := *b
	return trial.pass(now, 0).Sub(now)
}

// pass queues a packet at now and returns when its last byte leaves.
func (b *bottleneck) pass(now time.Time, size int) time.Time {
	tail := &b.tail
	if b.rate > 0 {
		tail.free = later(now, tail.free).Add(time.Duration(size) * time.Second / time.Duration(b.rate))
		now = tail.free
	}
	if b.trace == nil {
		return now
	}
	if elapsed := now.Sub(b.start); b.trace.slotTime(tail.slot) < elapsed {
		tail.slot, tail.used = b.trace.firstSlotFrom(elapsed), 0
	}
	for tail.used += size; tail.used > slotBytes; tail.used -= slotBytes {
		tail.slot++
	}
	return b.start.Add(b.trace.slotTime(tail.slot))
}

// capacity returns how many bytes could have left by now, while it had a limit.
func (b *bottleneck) capacity(now time.Time) int64 {
	if b.rate == 0 && b.trace == nil {
		return b.offered
	}
	bytes := int64(math.MaxInt64)
	if b.rate > 0 {
		bytes = int64(math.Round(now.Sub(b.configured).Seconds() * float64(b.rate)))
	}
	if b.trace != nil {
		bytes = min(bytes, slotBytes*(b.slotsBy(now)-b.slotsBy(b.configured)))
	}
	return b.offered + bytes
}

// slotsBy counts the trace's slots up to and including t, once it has begun.
func (b *bottleneck) slotsBy(t time.Time) int64 {
	if !t.After(b.start) {
		return 0
	}
	return b.trace.firstSlotFrom(t.Sub(b.start) + 1)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
