package netsim

import "time"

// A bottleneck is the capacity of one direction of a link, which everything on
// that link shares. It knows sizes and times, and nothing of streams.
type bottleneck struct {
	rate int       // bytes per second, or 0
	free time.Time // when the last packet will have left at that rate

	trace *Trace
	start time.Time // the trace's time 0
	slot  int64     // the earliest slot that has room, counted across repeats
	used  int       // bytes taken from that slot
}

func (b *bottleneck) configure(now time.Time, rate int, trace *Trace) {
	b.rate = rate
	if trace != b.trace {
		b.trace, b.start, b.slot, b.used = trace, now, 0, 0
	}
}

// clear gives back the capacity promised to packets that have not yet left.
func (b *bottleneck) clear() {
	b.free, b.slot, b.used = time.Time{}, 0, 0
}

// pass queues a packet at now and returns when its last byte leaves.
func (b *bottleneck) pass(now time.Time, size int) time.Time {
	if b.rate > 0 {
		b.free = later(now, b.free).Add(time.Duration(size) * time.Second / time.Duration(b.rate))
		now = b.free
	}
	if b.trace == nil {
		return now
	}
	if elapsed := now.Sub(b.start); b.trace.slotTime(b.slot) < elapsed {
		b.slot, b.used = b.trace.firstSlotFrom(elapsed), 0
	}
	for b.used += size; b.used > slotBytes; b.used -= slotBytes {
		b.slot++
	}
	return b.start.Add(b.trace.slotTime(b.slot))
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
