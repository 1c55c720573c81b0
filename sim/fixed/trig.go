package fixed

import "math/bits"

// Sin returns the sine of a. It is exact at every quarter turn.
func (a Angle) Sin() Num { return sine(uint64(a) << 32) }

// Cos returns the cosine of a. It is exact at every quarter turn.
func (a Angle) Cos() Num { return (a + QuarterTurn).Sin() }

// SinCos returns the sine and the cosine of a.
func (a Angle) SinCos() (sin, cos Num) { return a.Sin(), a.Cos() }

// Tan returns Sin over Cos, which is Max or Min where the cosine is 0.
func (a Angle) Tan() Num { return a.Sin().Div(a.Cos()) }

// sine takes its angle in steps of 2^-64 of a turn, so that a quaternion can
// halve an Angle exactly.
func sine(phase uint64) Num {
	// Folding onto the first quarter makes the symmetries exact.
	x := magnitude(Num(phase << 1))
	if x == 1<<63 {
		return signed(uint64(One), Num(phase))
	}
	x <<= 1

	// sin(xπ/2)/x as a polynomial in x², in Q1.63: the Chebyshev interpolant on
	// [0, 1], good to 2^-43. Its signs alternate, so no step goes negative.
	u := mulHigh(x, x)
	p := uint64(0x000000754eaf7ac6)
	p = 0x00001e29b82ab98f - mulHigh(p, u)
	p = 0x000541dc3da9699b - mulHigh(p, u)
	p = 0x00996964d968efac - mulHigh(p, u)
	p = 0x0a335e33769e8dde - mulHigh(p, u)
	p = 0x52aef39892b66224 - mulHigh(p, u)
	p = 0xc90fdaa2215da0c0 - mulHigh(p, u)
	return signed(shiftRound(mulHigh(p, x), 31), Num(phase))
}

// Atan2 returns the direction of the point (x, y), from -HalfTurn to HalfTurn
// with the sign of y. It is exact on the axes and the diagonals, and
// Atan2(0, 0) is 0.
func Atan2(y, x Num) Angle {
	rise, run := magnitude(y), magnitude(x)
	var a Angle
	if rise > run {
		a = QuarterTurn - octant(run, rise)
	} else {
		a = octant(rise, run)
	}
	if x < 0 {
		a = HalfTurn - a
	}
	if y < 0 {
		return -a
	}
	return a
}

// Asin returns the angle from -QuarterTurn to QuarterTurn whose sine is s,
// after limiting s to the range from -1 to 1.
func Asin(s Num) Angle {
	// Both legs are in Q2.62: near ±1 the other one is tiny, and would lose its
	// digits in a Num.
	s = s.Clamp(-One, One) << 30
	rest := product(1<<62, 1<<62).minus(product(s, s))
	return Atan2(s, root(rest.hi, rest.lo))
}

// Acos returns the angle from 0 to HalfTurn whose cosine is c, after limiting c
// to the range from -1 to 1.
func Acos(c Num) Angle { return QuarterTurn - Asin(c) }

// octant returns the arctangent of rise/run, where rise is at most run.
func octant(rise, run uint64) Angle {
	switch {
	case rise == 0:
		return 0
	case rise == run:
		return eighthTurn
	case rise > mulHigh(run, 53<<57):
		// Above 53/128, about tan 22.5°, measure back from the diagonal.
		return eighthTurn - arctangent(run-rise, run+rise)
	}
	return arctangent(rise, run)
}

// arctangent is for ratios up to 53/128.
func arctangent(rise, run uint64) Angle {
	x, _ := bits.Div64(rise, 0, run)

	// atan(x)/2πx as a polynomial in x², in Q0.64: the Chebyshev interpolant on
	// [0, 0.1716], good to 2^-42.
	u := mulHigh(x, x)
	p := uint64(0x0188b32413cc3748)
	p = 0x02d7673824897d47 - mulHigh(p, u)
	p = 0x03a9f346c648a167 - mulHigh(p, u)
	p = 0x048621be7b9ca035 - mulHigh(p, u)
	p = 0x05d2051341e38a8f - mulHigh(p, u)
	p = 0x0826132f8fcfe18a - mulHigh(p, u)
	p = 0x0d94caf378f7ef35 - mulHigh(p, u)
	p = 0x28be60db936f1e88 - mulHigh(p, u)
	return Angle(shiftRound(mulHigh(p, x), 32))
}
