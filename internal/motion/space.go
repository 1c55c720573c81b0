// Package motion is movement in a world, as the server and its clients share
// it: where a body is at a time, what a request does to that, and which
// requests are legal. docs/world-protocol.md is its specification.
//
// Times are milliseconds on the world's clock. Lengths are in units, of which
// a cell has [Unit], except in a Point. It does no I/O and reads no clock.
package motion

import (
	"math"

	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/grid"
)

const (
	// Unit is how many steps a cell has on the wire.
	Unit = 64
	// MaxCoord bounds a coordinate, in units, either side of zero.
	MaxCoord = 1 << 24
	// MaxSpeed bounds a speed, in units a second.
	MaxSpeed = 1 << 20
	// MaxTime bounds a time, so that it is exact in a float64 with 16 bits to spare.
	MaxTime = 1<<37 - 1
)

// A Point is a place, in cells. Z is the height above the ground.
type Point struct{ X, Y, Z float64 }

// A Pose is where a body is at one moment.
type Pose struct {
	Point
	// Facing is in radians from the X axis towards the Y axis, from -π to π.
	Facing float64
	Moving bool
}

// A Spot is a Point as it travels, in units.
type Spot struct{ X, Y, Z int32 }

// Point returns s in cells.
func (s Spot) Point() Point {
	return Point{float64(s.X) / Unit, float64(s.Y) / Unit, float64(s.Z) / Unit}
}

// Round returns the spot nearest to p. NaN counts as 0.
func Round(p Point) Spot {
	return Spot{floor(p.X*Unit + 0.5), floor(p.Y*Unit + 0.5), floor(p.Z*Unit + 0.5)}
}

func floor(units float64) int32 {
	if math.IsNaN(units) {
		return 0
	}
	return int32(min(max(math.Floor(units), -MaxCoord), MaxCoord))
}

// Speed turns cells a second into units a second. NaN counts as 0.
func Speed(cells float64) int32 { return min(max(floor(cells*Unit+0.5), 0), MaxSpeed) }

// Vec returns p as a navigator takes it.
func Vec(p Point) fixed.Vec2 {
	const one = 1 << 32
	return fixed.Vec2{X: fixed.Num(math.Floor(p.X * one)), Y: fixed.Num(math.Floor(p.Y * one))}
}

// At returns a position of the kit's as a Point on the ground.
func At(v fixed.Vec2) Point { return Point{X: v.X.Float64(), Y: v.Y.Float64()} }

// Span returns the distance over the ground from a to b, in cells.
func Span(a, b Point) float64 {
	dx, dy := b.X-a.X, b.Y-a.Y
	return math.Sqrt(float64(dx*dx) + float64(dy*dy)) // the conversions rule out a fused multiply
}

// Length is Span in units.
func Length(a, b Spot) float64 { return Span(a.Point(), b.Point()) * Unit }

// Lerp returns the point that is the share f of the way from a to b.
func Lerp(a, b Point, f float64) Point {
	return Point{a.X + float64((b.X-a.X)*f), a.Y + float64((b.Y-a.Y)*f), a.Z + float64((b.Z-a.Z)*f)}
}

// Clear reports whether one can walk straight from a to b.
func Clear(nav grid.Navigator, a, b Spot) bool { return nav.Clear(Vec(a.Point()), Vec(b.Point())) }

// Settle returns the spot nearest to p that no wall parts from it.
func Settle(nav grid.Navigator, p Point) Spot {
	s := Round(p)
	if !nav.Clear(Vec(p), Vec(s.Point())) {
		s.X, s.Y = floor(p.X*Unit), floor(p.Y*Unit) // in p's own cell
	}
	return s
}

// Nearest returns s if one can stand there, and otherwise the middle of the
// nearest open cell within reach cells.
func Nearest(nav grid.Navigator, s Spot, reach int32) (_ Spot, found bool) {
	if Clear(nav, s, s) {
		return s, true
	}
	middle := Spot{s.X&^(Unit-1) + Unit/2, s.Y&^(Unit-1) + Unit/2, s.Z}
	best, least := s, math.Inf(1)
	for ring := int32(0); ring <= reach && float64(ring-1)*Unit < least; ring++ {
		for y := -ring; y <= ring; y++ {
			step := 2 * ring
			if y == -ring || y == ring {
				step = 1
			}
			for x := -ring; x <= ring; x += step {
				c := Spot{middle.X + x*Unit, middle.Y + y*Unit, s.Z}
				if d := Length(s, c); d < least && Clear(nav, c, c) {
					best, least, found = c, d, true
				}
			}
		}
	}
	return best, found
}

// wallGap is how far short of a wall a body is stopped, in units.
const wallGap = Unit / 4

// Furthest returns b if the way there is clear, and otherwise a spot a little
// short of the first wall.
func Furthest(nav grid.Navigator, a, b Spot) Spot {
	if Clear(nav, a, b) {
		return b
	}
	length := Length(a, b)
	along := func(units float64) Spot { return Round(Lerp(a.Point(), b.Point(), units/length)) }
	open, blocked := 0.0, length
	for blocked-open > 1 {
		if middle := (open + blocked) / 2; Clear(nav, a, along(middle)) {
			open = middle
		} else {
			blocked = middle
		}
	}
	for ; open > wallGap; open -= wallGap {
		if s := along(open - wallGap); Clear(nav, a, s) {
			return s
		}
	}
	return a
}

// Route appends a path from a to b, at a's height until it ends at b's.
func Route(dst []Spot, nav grid.Navigator, a, b Spot) (_ []Spot, found bool) {
	var space [16]fixed.Vec2
	route, found := nav.Route(space[:0], Vec(a.Point()), Vec(b.Point()))
	if !found {
		return dst, false
	}
	dst = append(dst, a)
	for i := 1; i < len(route)-1; i++ {
		s := Settle(nav, At(route[i]))
		s.Z = a.Z
		dst = append(dst, s)
	}
	return append(dst, b), true
}

// A Facing is a direction in 256ths of a turn.
type Facing uint8

// FacingOf rounds an angle in radians. NaN counts as 0.
func FacingOf(radians float64) Facing {
	return Facing(floor(math.Remainder(radians, 2*math.Pi)*128/math.Pi + 0.5))
}

// Radians returns f from -π to π.
func (f Facing) Radians() float64 { return float64(int8(f)) * math.Pi / 128 }

// Towards returns the direction from a to b, or f if they are one place.
func (f Facing) Towards(a, b Spot) Facing {
	if a.X == b.X && a.Y == b.Y {
		return f
	}
	return FacingOf(math.Atan2(float64(b.Y-a.Y), float64(b.X-a.X)))
}
