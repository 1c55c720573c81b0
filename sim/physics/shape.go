package physics

import (
	"cmp"
	"errors"
	"math/bits"
	"slices"

	"github.com/evenstep/evenstep/sim/fixed"
)

const (
	// MaxVertices is the most corners that a polygon has.
	MaxVertices = 8
	// MaxExtent bounds a shape's radius and height, and each coordinate of its
	// corners. The square of two radii must fit a number.
	MaxExtent = 1 << 14 * fixed.One
)

// Shape is an outline around a body's position, with a height. Every outline is
// held in one form: all the points within a radius of a convex core. The zero
// Shape is a point.
type Shape struct {
	// Anticlockwise from the least in the order of before.
	corners [MaxVertices]fixed.Vec2
	extent  rect // of the core
	radius  fixed.Num
	height  fixed.Num
	last    uint8 // the index of the last corner
}

// Circle returns a circle. As with every constructor, a size is clamped to
// between 0 and MaxExtent.
func Circle(radius fixed.Num) Shape { return Shape{radius: size(radius)} }

// Box returns a rectangle centred on the position, its sides along the axes.
func Box(sizeX, sizeY fixed.Num) Shape {
	x, y := size(sizeX/2), size(sizeY/2)
	return hull([]fixed.Vec2{{X: -x, Y: -y}, {X: -x, Y: y}, {X: x, Y: -y}, {X: x, Y: y}})
}

// Capsule returns all the points within radius of the segment from a to b.
// With no radius it is a wall of no thickness.
func Capsule(a, b fixed.Vec2, radius fixed.Num) Shape {
	s := hull([]fixed.Vec2{a, b})
	s.radius = size(radius)
	return s
}

// Polygon returns the convex polygon with these corners, given in any order.
func Polygon(corners ...fixed.Vec2) (Shape, error) {
	if len(corners) < 3 || len(corners) > MaxVertices {
		return Shape{}, errors.New("physics: a polygon needs 3 to 8 corners; build a larger one from several bodies")
	}
	for _, c := range corners {
		if c != clamp2(c, MaxExtent) {
			return Shape{}, errors.New("physics: a polygon's corner is beyond MaxExtent; give corners relative to the body's position")
		}
	}
	var points [MaxVertices]fixed.Vec2
	s := hull(points[:copy(points[:], corners)])
	if len(s.core()) != len(corners) {
		return Shape{}, errors.New("physics: a polygon's corner is repeated, in line with two others or points inwards; drop it, or split the polygon")
	}
	return s, nil
}

// WithHeight returns s reaching from the position's Z up to Z + height. A shape
// of height 0, as the constructors return, fills every height: a game in plain
// 2D never sets one.
func (s Shape) WithHeight(height fixed.Num) Shape {
	s.height = size(height)
	return s
}

// Rotated returns s turned anticlockwise about the position. Turn the original
// each time, since rounding adds up.
func (s Shape) Rotated(by fixed.Angle) Shape {
	core := s.core()
	for i := range core {
		core[i] = core[i].Rotate(by)
	}
	turned := hull(core)
	turned.radius, turned.height = s.radius, s.height
	return turned
}

// Core appends the corners of the core to dst, anticlockwise, for drawing: one
// for a circle and two for a capsule.
func (s Shape) Core(dst []fixed.Vec2) []fixed.Vec2 { return append(dst, s.core()...) }

// Radius returns how far the outline lies from the core.
func (s Shape) Radius() fixed.Num { return s.radius }

// Height returns what WithHeight set.
func (s Shape) Height() fixed.Num { return s.height }

// core bounds the count, which a decoded state may have wrong.
func (s *Shape) core() []fixed.Vec2 { return s.corners[:min(s.last, MaxVertices-1)+1] }

// hull returns the convex hull of 1 to MaxVertices points, which it reorders.
// This is Andrew's monotone chain.
func hull(points []fixed.Vec2) Shape {
	for i := range points {
		points[i] = clamp2(points[i], MaxExtent)
	}
	slices.SortStableFunc(points, before)
	points = slices.Compact(points)

	var chain [2 * MaxVertices]fixed.Vec2
	n := 0
	for range 2 {
		start := n
		for _, p := range points {
			for n >= start+2 && turn(chain[n-1].Sub(chain[n-2]), p.Sub(chain[n-1])) <= 0 {
				n--
			}
			chain[n] = p
			n++
		}
		n-- // the other half starts with it
		slices.Reverse(points)
	}

	s := Shape{last: uint8(max(n, 1) - 1), extent: rect{chain[0], chain[0]}}
	copy(s.core(), chain[:])
	for _, c := range s.core() {
		s.extent = s.extent.union(rect{c, c})
	}
	return s
}

func before(a, b fixed.Vec2) int { return cmp.Or(cmp.Compare(a.X, b.X), cmp.Compare(a.Y, b.Y)) }

// turn returns the exact sign of a × b. A rounded product would take short
// edges for parallel.
func turn(a, b fixed.Vec2) int {
	leftHi, leftLo := product(a.X, b.Y)
	rightHi, rightLo := product(a.Y, b.X)
	return cmp.Or(cmp.Compare(leftHi, rightHi), cmp.Compare(leftLo, rightLo))
}

func product(a, b fixed.Num) (hi int64, lo uint64) {
	unsigned, lo := bits.Mul64(uint64(a), uint64(b))
	return int64(unsigned) - int64(a>>63&b) - int64(b>>63&a), lo
}

func size(n fixed.Num) fixed.Num { return min(max(n, 0), MaxExtent) }
