package demo

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/world"
)

// flood appends the open cells that can be walked to from one, the nearest
// first. claim must report true once for each cell that may be entered.
func flood(dst []grid.Cell, m *grid.Map, from grid.Cell, claim func(grid.Cell) bool) []grid.Cell {
	claim(from)
	next := len(dst)
	for dst = append(dst, from); next < len(dst); next++ {
		c := dst[next]
		for _, n := range [...]grid.Cell{{X: c.X + 1, Y: c.Y}, {X: c.X, Y: c.Y + 1}, {X: c.X - 1, Y: c.Y}, {X: c.X, Y: c.Y - 1}} {
			if m.Open(n) && claim(n) {
				dst = append(dst, n)
			}
		}
	}
	return dst
}

// around returns from, and the cells that can be walked to without straying over
// radius cells from it. A goal among them never costs a search of the whole map.
func around(m *grid.Map, from grid.Cell, radius int32) []grid.Cell {
	side := 2*radius + 1
	seen := make([]bool, side*side)
	return flood(make([]grid.Cell, 0, side*side), m, from, func(c grid.Cell) bool {
		x, y := c.X-from.X+radius, c.Y-from.Y+radius
		if min(x, y) < 0 || max(x, y) >= side || seen[y*side+x] {
			return false
		}
		seen[y*side+x] = true
		return true
	})
}

func middle(c grid.Cell) world.Point { return world.At(c.Center()) }

func cellOf(p world.Point) grid.Cell { return grid.Cell{X: int32(p.X), Y: int32(p.Y)} }

// somewhereIn keeps a crowd from standing in rows.
func somewhereIn(c grid.Cell) world.Point {
	return world.Point{X: float64(c.X) + 0.2 + 0.6*rand.Float64(), Y: float64(c.Y) + 0.2 + 0.6*rand.Float64()}
}

func apart(a, b world.Point) float64 { return math.Hypot(a.X-b.X, a.Y-b.Y) }

// walkTime is a guess that allows for a corner or two.
func walkTime(from, to world.Point, speed float64) time.Duration {
	return time.Duration(1.2 * apart(from, to) / speed * float64(time.Second))
}

func between(least, most time.Duration) time.Duration { return least + rand.N(most-least) }
