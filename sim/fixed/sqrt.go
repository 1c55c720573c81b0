package fixed

import "math/bits"

// Sqrt returns the square root of a, and 0 if a is negative.
func (a Num) Sqrt() Num {
	if a <= 0 {
		return 0
	}
	return root(uint64(a)>>32, uint64(a)<<32)
}

// root returns the integer nearest to the square root of hi:lo, saturating.
func root(hi, lo uint64) Num {
	if hi >= 1<<62 {
		return Max
	}
	if hi|lo == 0 {
		return 0
	}
	// r is the nearest exactly when r(r-1) < hi:lo <= r(r+1). So the estimate
	// decides only how long this takes, never the result.
	for r := estimateRoot(hi, lo); ; {
		switch {
		case exceeds(hi, lo, r, r+1):
			r++
		case !exceeds(hi, lo, r, r-1):
			r--
		default:
			return signed(r, 0)
		}
	}
}

// exceeds reports whether hi:lo is above a×b.
func exceeds(hi, lo, a, b uint64) bool {
	productHi, productLo := bits.Mul64(a, b)
	_, borrow := bits.Sub64(productLo, lo, 0)
	_, borrow = bits.Sub64(productHi, hi, borrow)
	return borrow != 0
}

// estimateRoot is within a step or two of the root of hi:lo, which is from 1 up
// to 2^126. It does not divide: only amd64 divides 128 bits in hardware.
func estimateRoot(hi, lo uint64) uint64 {
	// m is hi:lo shifted left by 2×half bits: from 1/4 to 1, in Q0.64.
	var m uint64
	var half int
	if hi != 0 {
		half = bits.LeadingZeros64(hi) >> 1
		m = hi<<(2*half&63) | lo>>((64-2*half)&63)
	} else {
		half = bits.LeadingZeros64(lo) >> 1
		m = lo << (2 * half & 63)
		half += 32
	}

	// y is 1/√m in Q2.30: 7 bits from a cubic, and 26 after two Newton steps.
	x := m >> 32
	y := (835517847 - 1586850531*x>>32 + (1672455778-654567762*x>>32)*(x*x>>32)>>32) << 2
	y = y * (3<<30 - x*(y*y>>30)>>32) >> 31
	y = y * (3<<30 - x*(y*y>>30)>>32) >> 31

	// Each correction by the remainder adds 26 bits to the root, here in Q1.63.
	s := x * y >> 31
	r := s<<32 + uint64(int64(m>>2-s*s)>>8*int64(y)>>22)
	if half >= 14 {
		return shiftRound(r, uint(half-1)&63)
	}
	r >>= (half - 1) & 63
	squareHi, squareLo := bits.Mul64(r, r)
	restLo, borrow := bits.Sub64(lo, squareLo, 0)
	rest := int64((hi-squareHi-borrow)<<16 | restLo>>48)
	return r + uint64((rest*int64(y)>>((46-half)&63)+1)>>1)
}
