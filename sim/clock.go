package sim

import "github.com/evenstep/evenstep/sim/fixed"

// Clock is one object's own time, which hit-stop freezes and slow motion
// stretches. The zero value keeps pace with the match.
type Clock struct {
	scale    fixed.Num // of the last Step
	frozen   int32     // ticks of the match, as is lasts
	lasts    int32
	num, den uint16
	carry    uint16 // towards the next tick, out of den
}

// Freeze stops the clock for its next ticks Steps. Freezes that overlap do not
// add up: the one that ends later wins. Slow motion waits meanwhile.
//
// Step every clock before resolving any hit. Otherwise a clock that has yet to
// step starts its freeze, and ends it, a tick before one that has stepped.
func (c *Clock) Freeze(ticks int32) { c.frozen = max(c.frozen, ticks) }

// Frozen reports whether the next Step is within a freeze.
func (c Clock) Frozen() bool { return c.frozen > 0 }

// SetSpeed runs the clock at num/den of the match's pace for its next ticks
// Steps, in place of any earlier speed. A ratio is exact where a fixed.Num is
// not: 1/3 yields a tick on every third Step. A den of 0 counts as 1.
func (c *Clock) SetSpeed(num, den uint16, ticks int32) {
	// Keeping the part of a tick that has passed lets a field that slows an
	// object set its speed on every tick without stopping it.
	den = max(den, 1)
	c.carry = uint16(uint32(c.carry) * uint32(den) / uint32(max(c.den, 1)))
	c.num, c.den, c.lasts = num, den, ticks
}

// Step is called once in each tick of the match, and returns how many of the
// object's own ticks pass in it. Give that to its timelines and timers.
func (c *Clock) Step() int32 {
	switch {
	case c.frozen > 0:
		c.frozen--
		c.scale = 0
		return 0
	case c.lasts > 0 && c.den > 0:
		c.lasts--
		c.scale = fixed.One * fixed.Num(c.num) / fixed.Num(c.den)
		sum, den := int32(c.carry)+int32(c.num), int32(c.den)
		c.carry = uint16(sum % den)
		return sum / den
	}
	*c = Clock{scale: fixed.One}
	return 1
}

// Scale returns the pace of the last Step, which is 0 in a freeze. Scale by it the
// distance that an object moves, so that slow motion looks smooth. For a physics
// body leave the velocity alone and set the body's pace (see docs/physics.md),
// which holds back gravity too.
func (c Clock) Scale() fixed.Num { return c.scale }
