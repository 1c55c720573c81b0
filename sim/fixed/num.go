package fixed

import "math/bits"

// Num is a number in Q32.32: the integer counts steps of 2^-32.
//
// Go's comparisons, min, max and negation work on it. So do +, - and scaling by
// a plain integer (3*One, x/2), but they wrap where the methods saturate.
// Between two Nums, * and / are wrong: use [Num.Mul] and [Num.Div]. Num(3) is
// three steps; the number three is FromInt(3) or 3*One.
type Num int64

const (
	// Epsilon is the step between neighbouring numbers, about 2.3e-10.
	Epsilon Num = 1
	// Half is 0.5.
	Half Num = 1 << 31
	// One is 1.
	One Num = 1 << 32
	// Pi is the number nearest to π.
	Pi Num = 13493037705
	// Max is the largest number, one step below 2^31.
	Max Num = 1<<63 - 1
	// Min is -Max, so that a saturated result can be negated. The one int64
	// below it is accepted everywhere as -2^31.
	Min Num = -Max
)

const fraction = One - 1

// FromInt returns n as a number, saturating.
func FromInt[T ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32](n T) Num {
	switch v := int64(n); {
	case v >= 1<<31:
		return Max
	case v <= -1<<31:
		return Min
	default:
		return Num(v << 32)
	}
}

// Ratio returns n/d, so Ratio(3, 2) is 1.5. It treats zero as [Num.Div] does.
func Ratio(n, d int64) Num { return Num(n).Div(Num(d)) }

// Int returns the largest integer that is not above a: the index of the cell
// that holds a, on either side of zero.
func (a Num) Int() int32 { return int32(a >> 32) }

// Float64 returns the nearest float64, for a renderer. There is deliberately no
// way back.
func (a Num) Float64() float64 { return float64(a) / (1 << 32) }

// Add returns a+b.
func (a Num) Add(b Num) Num {
	s := a + b
	if (a^s)&(b^s) < 0 {
		return limit(a)
	}
	return max(s, Min)
}

// Sub returns a-b.
func (a Num) Sub(b Num) Num {
	s := a - b
	if (a^b)&(a^s) < 0 {
		return limit(a)
	}
	return max(s, Min)
}

// Neg returns -a.
func (a Num) Neg() Num { return -max(a, Min) }

// Abs returns a without its sign.
func (a Num) Abs() Num { return max(a, a.Neg()) }

// Sign returns -One, 0 or One.
func (a Num) Sign() Num { return min(max(a, -1), 1) << 32 }

// Mul returns a×b.
func (a Num) Mul(b Num) Num {
	hi, lo := bits.Mul64(magnitude(a), magnitude(b))
	if hi >= 1<<31 {
		return limit(a ^ b)
	}
	return signed(hi<<32|lo>>32+lo>>31&1, a^b)
}

// Div returns a/b. Division by zero gives Max or Min, by the sign of a, and 0/0
// is 0.
func (a Num) Div(b Num) Num {
	m := magnitude(a)
	return signed(quotient(m>>32, m<<32, magnitude(b)), a^b)
}

// MulDiv returns a×b/c, rounded once and with no overflow in between. It treats
// zero as [Num.Div] does.
func (a Num) MulDiv(b, c Num) Num {
	hi, lo := bits.Mul64(magnitude(a), magnitude(b))
	return signed(quotient(hi, lo, magnitude(c)), a^b^c)
}

// Mod returns what is left of a after taking out whole multiples of b, from 0
// up to but not including |b|, also when a is negative. Mod(0) is 0.
func (a Num) Mod(b Num) Num {
	if b == 0 {
		return 0
	}
	r := a % b
	if r < 0 {
		r += Num(magnitude(b))
	}
	return r
}

// Floor returns the largest whole number that is not above a, saturating.
func (a Num) Floor() Num { return max(a&^fraction, Min) }

// Ceil returns the smallest whole number that is not below a, saturating.
func (a Num) Ceil() Num {
	if a > Max&^fraction {
		return Max
	}
	return (a + fraction).Floor()
}

// Round returns the nearest whole number, halves away from zero, saturating.
func (a Num) Round() Num { return signed((magnitude(a)+uint64(Half))&^uint64(fraction), a) }

// Trunc returns a without its fraction, rounding toward zero.
func (a Num) Trunc() Num { return signed(magnitude(a)&^uint64(fraction), a) }

// Frac returns how far a is above its floor, from 0 up to but not including 1.
func (a Num) Frac() Num { return a & fraction }

// Clamp returns a limited to the range from lo to hi, and hi if lo is above hi.
func (a Num) Clamp(lo, hi Num) Num { return min(max(a, lo), hi) }

// Near reports whether a and b differ by at most tolerance.
func (a Num) Near(b, tolerance Num) bool {
	return tolerance >= 0 && uint64(max(a, b)-min(a, b)) <= uint64(tolerance)
}

// Lerp returns a+(b-a)×t, rounded once: exactly a at 0 and b at One. It
// extrapolates beyond them.
func (a Num) Lerp(b, t Num) Num {
	return widen(a).plus(product(b, t)).minus(product(a, t)).num()
}

// MoveToward returns a moved toward target by at most step. A negative step
// counts as 0.
func (a Num) MoveToward(target, step Num) Num {
	step = max(step, 0)
	return target.Clamp(a.Sub(step), a.Add(step))
}

// magnitude returns |a|, which always fits without a sign.
func magnitude(a Num) uint64 { return uint64(max(a, -a)) }

// signed returns m, saturated, with the sign of s.
func signed(m uint64, s Num) Num {
	s >>= 63
	return Num(min(m, uint64(Max))) ^ s - s
}

// limit returns Max or Min by the sign of s.
func limit(s Num) Num { return (s>>63 | 1) * Max }

// quotient returns the 128-bit hi:lo over d, rounded, or at least Max if that
// does not fit. 0/0 is 0.
func quotient(hi, lo, d uint64) uint64 {
	lo, carry := bits.Add64(lo, d>>1, 0)
	hi += carry
	if hi >= d {
		if hi|lo == 0 {
			return 0
		}
		return uint64(Max)
	}
	q, _ := bits.Div64(hi, lo, d)
	return q
}
