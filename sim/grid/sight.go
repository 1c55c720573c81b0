package grid

import (
	"math/bits"

	"github.com/evenstep/evenstep/sim/fixed"
)

// CellAt returns the cell that holds a position.
func CellAt(p fixed.Vec2) Cell { return Cell{int32(p.X >> 32), int32(p.Y >> 32)} }

// Center returns the position of the middle of c.
func (c Cell) Center() fixed.Vec2 {
	return fixed.Vec2{X: fixed.Num(c.X)<<32 | fixed.Half, Y: fixed.Num(c.Y)<<32 | fixed.Half}
}

// Sees reports whether the line between the middles of two cells is clear.
func (m *Map) Sees(a, b Cell) bool { return m.Clear(a.Center(), b.Center()) }

// Clear reports whether the straight line from a to b lies in open cells. A
// line that crosses exactly where four cells meet needs all four open, as a
// diagonal step does. The answer is exact, and the same from either end.
func (m *Map) Clear(a, b fixed.Vec2) bool {
	c, end := CellAt(a), CellAt(b)
	if !m.Open(c) || !m.Open(end) {
		return false
	}
	step := direction(c, end)
	dx, dy := int64((b.X - a.X).Abs()), int64((b.Y - a.Y).Abs())

	// The line leaves a cell sideways first if gapX/dx < gapY/dy. The
	// difference gapX*dy - gapY*dx needs 77 bits, but a step changes a gap by
	// a whole cell, so the low 32 never change and matter only for a tie.
	xHigh, xLow := bits.Mul64(gap(a.X, step.X), uint64(dy))
	yHigh, yLow := bits.Mul64(gap(a.Y, step.Y), uint64(dx))
	low, borrow := bits.Sub64(xLow, yLow, 0)
	difference, canTie := int64((xHigh-yHigh-borrow)<<32|low>>32), uint32(low) == 0

	for c != end {
		switch {
		case c.Y == end.Y || c.X != end.X && difference < 0:
			c.X += step.X
			difference += dy
		case c.X == end.X || difference > 0 || !canTie:
			c.Y += step.Y
			difference -= dx
		default:
			if !m.openAt(c.X+step.X, c.Y) || !m.openAt(c.X, c.Y+step.Y) {
				return false
			}
			c = Cell{c.X + step.X, c.Y + step.Y}
			difference += dy - dx
		}
		if !m.openAt(c.X, c.Y) {
			return false
		}
	}
	return true
}

// gap returns the distance from p to the edge of its cell that step faces.
func gap(p fixed.Num, step int32) uint64 {
	if step > 0 {
		return 1<<32 - uint64(uint32(p))
	}
	return uint64(uint32(p))
}
