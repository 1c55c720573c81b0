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
	n := bits.Len64(lo)
	if hi != 0 {
		n = 64 + bits.Len64(hi)
	}
	r := uint64(1) << ((n + 1) / 2)
	for {
		q, _ := bits.Div64(hi, lo, r)
		if q >= r {
			break
		}
		r = (r + q) / 2
	}
	if lo-r*r > r {
		r++
	}
	return signed(r, 0)
}
