package grid

import "math/bits"

// lines holds a map's rows, or its columns, as bits, so that a straight run is
// scanned 64 cells at a time. A border of blocked cells ends every scan.
type lines struct {
	stride int32 // words in a line
	open   []uint64
	// A walker going forward or backward along a line stops at the set bits:
	// at an obstacle, or just past one on a line beside, where it may turn.
	forward, backward []uint64
	stale             []bool  // by line: its stops are out of date
	staleList         []int32 // the same lines, as a list
}

// reset makes count lines of length blocked cells each.
func (l *lines) reset(count, length int32) {
	l.stride = (length + 2 + 63) >> 6
	words := (count + 2) * l.stride
	l.open, l.forward, l.backward = zeroed(l.open, words), zeroed(l.forward, words), zeroed(l.backward, words)
	for i := range l.forward {
		l.forward[i], l.backward[i] = ^uint64(0), ^uint64(0)
	}
	l.stale, l.staleList = zeroed(l.stale, count), l.staleList[:0]
}

// zeroed returns n zero elements, in the memory of s if they fit.
func zeroed[T any](s []T, n int32) []T {
	if cap(s) < int(n) {
		return make([]T, n)
	}
	clear(s[:n])
	return s[:n]
}

// bit returns the number of the bit for a place on a line. Either may be in
// the border.
func (l *lines) bit(line, place int32) int32 { return (line+1)*l.stride<<6 + place + 1 }

func (l *lines) isOpen(bit int32) bool { return l.open[bit>>6]>>(bit&63)&1 != 0 }

// flip opens or blocks a cell. Call refresh before the next scan.
func (l *lines) flip(line, place int32) {
	bit := l.bit(line, place)
	l.open[bit>>6] ^= 1 << (bit & 63)
	for near := max(line-1, 0); near <= line+1 && int(near) < len(l.stale); near++ {
		if !l.stale[near] {
			l.stale[near] = true
			l.staleList = append(l.staleList, near)
		}
	}
}

// refresh works out the stops of the lines that flip has touched.
func (l *lines) refresh() {
	for _, line := range l.staleList {
		l.stale[line] = false
		first := (line + 1) * l.stride
		last := first + l.stride - 1
		for i := first; i <= last; i++ {
			forward, backward := ^l.open[i], ^l.open[i]
			for _, beside := range [2]int32{i - l.stride, i + l.stride} {
				here := l.open[beside]
				before, after := here<<1, here>>1
				if i > first {
					before |= l.open[beside-1] >> 63
				}
				if i < last {
					after |= l.open[beside+1] << 63
				}
				forward |= here &^ before
				backward |= here &^ after
			}
			l.forward[i], l.backward[i] = forward, backward
		}
	}
	l.staleList = l.staleList[:0]
}

// jump returns the distance from an open cell to the next one at which a path
// may have to turn, or 0 if an obstacle comes first. step is 1 or -1.
func (l *lines) jump(bit, step int32) int32 {
	var stop int32
	if step > 0 {
		stop = nextBit(l.forward, bit+1, 0)
	} else {
		stop = previousBit(l.backward, bit-1, 0)
	}
	if !l.isOpen(stop) {
		return 0
	}
	return (stop - bit) * step
}

// run returns the first and last place of the open cells around an open one.
func (l *lines) run(line, place int32) (first, last int32) {
	bit := l.bit(line, place)
	return place + previousBit(l.open, bit, ^uint64(0)) - bit + 1, place + nextBit(l.open, bit, ^uint64(0)) - bit - 1
}

// nextBit returns the first bit from this one on that differs from those of
// skip, which are all alike. There must be one.
func nextBit(words []uint64, bit int32, skip uint64) int32 {
	for {
		if word := (words[bit>>6] ^ skip) >> (bit & 63); word != 0 {
			return bit + int32(bits.TrailingZeros64(word))
		}
		bit = bit | 63 + 1
	}
}

// previousBit is nextBit in the other direction.
func previousBit(words []uint64, bit int32, skip uint64) int32 {
	for {
		if word := (words[bit>>6] ^ skip) << (^bit & 63); word != 0 {
			return bit - int32(bits.LeadingZeros64(word))
		}
		bit = bit&^63 - 1
	}
}
