package fixed

import "math/bits"

// wide is an exact sum of products: a 192-bit two's complement integer that
// counts steps of 2^-64. Terms that overflow alone may cancel in it, and the
// sum is rounded only once.
type wide struct{ top, hi, lo uint64 }

func product(a, b Num) wide {
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	hi -= uint64(a>>63&b + b>>63&a)
	return wide{uint64(int64(hi) >> 63), hi, lo}
}

func widen(a Num) wide { return wide{uint64(a >> 63), uint64(a >> 32), uint64(a << 32)} }

func (w wide) plus(x wide) wide {
	lo, carry := bits.Add64(w.lo, x.lo, 0)
	hi, carry := bits.Add64(w.hi, x.hi, carry)
	return wide{w.top + x.top + carry, hi, lo}
}

func (w wide) minus(x wide) wide {
	lo, borrow := bits.Sub64(w.lo, x.lo, 0)
	hi, borrow := bits.Sub64(w.hi, x.hi, borrow)
	return wide{w.top - x.top - borrow, hi, lo}
}

// num rounds and saturates the sum.
func (w wide) num() Num {
	// The top word of a negative sum is -1, which sends its halves down.
	lo, carry := bits.Add64(w.lo, 1<<31+w.top, 0)
	hi := w.hi + carry
	n := Num(hi<<32 | lo>>32)
	if w.top != uint64(int64(w.hi)>>63) || int64(hi) != int64(n>>32) {
		return limit(Num(w.top))
	}
	return max(n, Min)
}

// mulHigh returns a×b/2^64, rounded down.
func mulHigh(a, b uint64) uint64 {
	hi, _ := bits.Mul64(a, b)
	return hi
}

// shiftRound returns m/2^n, rounded, for n of 1 or more.
func shiftRound(m uint64, n uint) uint64 { return m>>n + m>>(n-1)&1 }

// enlarge scales one of up to four components, whose magnitudes ORed together
// make size, by the power of two that gives the largest 62 bits. Their length
// then fits in a Num and has all its digits, however long or short it was.
func enlarge(a Num, size uint64) Num {
	spare := bits.LeadingZeros64(size)
	if spare < 2 {
		return a / (4 >> spare)
	}
	return a << (spare - 2)
}
