package fixed

import "math/bits"

// Angle is a turn from the X axis toward the Y axis, in steps of 2^-32 of a
// full turn (1.5e-9 radians).
//
// Add, subtract and negate angles with Go's operators. That is exact, and even
// an overflow keeps the direction. An Angle remembers whole turns, so a spin of
// 720° a second can be scaled to one tick; to compare directions, use
// [Angle.Wrap] or [Angle.To].
type Angle int64

const (
	// Turn is 360°.
	Turn Angle = 1 << 32
	// HalfTurn is 180°.
	HalfTurn = Turn / 2
	// QuarterTurn is 90°.
	QuarterTurn = Turn / 4

	eighthTurn = Turn / 8
)

// Degrees returns the angle of d degrees.
func Degrees(d Num) Angle { return Angle(d.Div(360 * One)) }

// Radians returns the angle of r radians.
func Radians(r Num) Angle {
	const turnsPerRadian = 0xa2f9836e4e44152a // 2^66/2π
	return Angle(signed(shiftRound(mulHigh(magnitude(r), turnsPerRadian), 2), r))
}

// Degrees returns a in degrees.
func (a Angle) Degrees() Num { return Num(a).Mul(360 * One) }

// Radians returns a in radians.
func (a Angle) Radians() Num {
	const radiansPerTurn = 0xc90fdaa22168c235 // 2^61×2π
	hi, lo := bits.Mul64(magnitude(Num(a)), radiansPerTurn)
	if hi >= 1<<60 {
		return limit(Num(a))
	}
	return signed(hi<<3+shiftRound(lo, 61), Num(a))
}

// Wrap returns the same direction, above -HalfTurn and up to HalfTurn.
func (a Angle) Wrap() Angle { return -Angle(int32(-a)) }

// To returns the shortest turn from a to b, and HalfTurn if they are opposite.
func (a Angle) To(b Angle) Angle { return (b - a).Wrap() }

// Abs returns a without its sign.
func (a Angle) Abs() Angle { return Angle(Num(a).Abs()) }

// Scale returns a×s.
func (a Angle) Scale(s Num) Angle { return Angle(Num(a).Mul(s)) }

// Lerp returns the direction at t along the shortest turn from a to b, wrapped.
func (a Angle) Lerp(b Angle, t Num) Angle { return (a + a.To(b).Scale(t)).Wrap() }

// MoveToward returns a turned the short way toward target by at most step,
// wrapped. A negative step counts as 0.
func (a Angle) MoveToward(target, step Angle) Angle {
	step = max(step, 0)
	return (a + min(max(a.To(target), -step), step)).Wrap()
}

// Float64 returns a in radians, for a renderer.
func (a Angle) Float64() float64 { return float64(a) * (6.283185307179586476925 / (1 << 32)) }
