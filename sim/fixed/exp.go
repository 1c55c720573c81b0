package fixed

import "math/bits"

// Logarithms pass between the functions below in Q7.57, because a power
// magnifies the error of its exponent.
const logPoint = 57

// Exp returns e to the power a.
func (a Num) Exp() Num {
	const log2E = 0xb8aa3b295c17f0bc // 2^63/ln 2
	m := min(magnitude(a), uint64(32*One))
	return exp2(signed(mulHigh(m<<(logPoint-31), log2E), a))
}

// Exp2 returns 2 to the power a, exactly if a is whole and the result fits.
func (a Num) Exp2() Num { return exp2(a.Clamp(-40*One, 40*One) << (logPoint - 32)) }

// Log returns the natural logarithm of a, and Min if a is not positive.
func (a Num) Log() Num {
	const ln2 = 0xb17217f7d1cf79ac // 2^64×ln 2
	if a <= 0 {
		return Min
	}
	l := log2(uint64(a))
	return signed(shiftRound(mulHigh(magnitude(l), ln2), logPoint-32), l)
}

// Log2 returns the binary logarithm of a, and Min if a is not positive.
func (a Num) Log2() Num {
	if a <= 0 {
		return Min
	}
	l := log2(uint64(a))
	return signed(shiftRound(magnitude(l), logPoint-32), l)
}

// Pow returns a to the power b. It is exact if b is whole and a Num can hold
// the result.
//
// Anything to the power 0 is 1, 0 to a negative power is Max, and a negative
// number to a power that is not whole is 0.
func (a Num) Pow(b Num) Num {
	whole := b.Frac() == 0
	switch {
	case b == 0:
		return One
	case a == 0 && b < 0:
		return Max
	case a == 0, a < 0 && !whole:
		return 0
	}
	var sign Num
	if b&One != 0 {
		sign = a
	}
	if whole && b > 0 && b < 64*One {
		return signed(wholePower(magnitude(a), uint32(b.Int())), sign)
	}
	return signed(uint64(exp2(log2(magnitude(a)).Mul(b))), sign)
}

// wholePower squares and multiplies with a 64-bit mantissa, which loses nothing
// of a result that a Num can hold. Neither m nor n is 0.
func wholePower(m uint64, n uint32) uint64 {
	spare := bits.LeadingZeros64(m)
	base, baseExp := m<<spare, int32(-32-spare)
	p, exp := base, baseExp // The power so far is p×2^exp.
	for bit := bits.Len32(n) - 2; bit >= 0; bit-- {
		p, exp = mulMantissas(p, p, 2*exp)
		if n>>bit&1 != 0 {
			p, exp = mulMantissas(p, base, exp+baseExp)
		}
	}
	if exp >= -32 {
		return uint64(Max)
	}
	return shiftRound(p, uint(-32-exp))
}

func mulMantissas(a, b uint64, exp int32) (uint64, int32) {
	hi, lo := bits.Mul64(a, b)
	if hi < 1<<63 {
		return hi<<1 | lo>>63, exp + 63
	}
	return hi, exp + 64
}

// log2 takes the magnitude of a Num, not 0, and returns Q7.57.
func log2(m uint64) Num {
	spare := bits.LeadingZeros64(m)
	m = m << spare >> 1 // From 1 to 2, in Q2.62.
	z, _ := bits.Div64(m-1<<62, 0, m+1<<62)

	// log2(m)/z = 2 atanh(z)/(z ln 2) as a polynomial in z², in Q2.62: the
	// Chebyshev interpolant on [0, 1/9], good to 2^-60.
	u := mulHigh(z, z)
	p := uint64(0x0f395aee3e4a1f85)
	p = 0x0671f68510e8bb84 + mulHigh(p, u)
	p = 0x0a228e390fa6f336 + mulHigh(p, u)
	p = 0x0ad1272baeb97f95 + mulHigh(p, u)
	p = 0x0c5073f6bd2fb8f2 + mulHigh(p, u)
	p = 0x0e347084eedec3c7 + mulHigh(p, u)
	p = 0x10c9a89ac2b2fcd5 + mulHigh(p, u)
	p = 0x1484b13be3140d58 + mulHigh(p, u)
	p = 0x1a61762a7f9b5df4 + mulHigh(p, u)
	p = 0x24eed8a1df30bf12 + mulHigh(p, u)
	p = 0x3d8e13b87407ff3e + mulHigh(p, u)
	p = 0xb8aa3b295c17f0bb + mulHigh(p, u)
	return Num(31-spare)<<logPoint + Num(shiftRound(mulHigh(p, z), 62-logPoint))
}

// exp2 takes Q7.57.
func exp2(t Num) Num {
	whole, f := t>>logPoint, uint64(t)<<(64-logPoint)
	if whole >= 31 {
		return Max
	}

	// (2^f-1)/f as a polynomial in f, in Q1.63: the Chebyshev interpolant on
	// [0, 1], good to 2^-60.
	p := uint64(0x00000000137bcbc4)
	p = 0x00000000e586a502 + mulHigh(p, f)
	p = 0x0000000f3d8121aa + mulHigh(p, f)
	p = 0x000000da7c4130ab + mulHigh(p, f)
	p = 0x00000b160f56b8be + mulHigh(p, f)
	p = 0x00007ff2f90870cb + mulHigh(p, f)
	p = 0x00050c244d918f39 + mulHigh(p, f)
	p = 0x002bb0ffcec8a074 + mulHigh(p, f)
	p = 0x013b2ab6fbacd2cc + mulHigh(p, f)
	p = 0x071ac235c127c31b + mulHigh(p, f)
	p = 0x1ebfbdff82c590f1 + mulHigh(p, f)
	p = 0x58b90bfbe8e7bcd4 + mulHigh(p, f)
	return signed(shiftRound(1<<63+mulHigh(p, f), uint(31-whole)), 0)
}
