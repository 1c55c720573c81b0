package mapfile

import (
	"slices"

	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/grid"
)

// A projection relates Tiled's three spaces: the coordinates of objects, the
// pixels of the screen, and cells. In an orthogonal map the first two are one.
type projection struct {
	isometric bool
	tile      fixed.Vec2 // a cell's size on the screen
}

func (v projection) toScreen(p fixed.Vec2) fixed.Vec2 {
	if !v.isometric {
		return p
	}
	// Along both axes, objects measure a cell as the height of a tile.
	return fixed.Vec2{X: p.X.Sub(p.Y).MulDiv(v.tile.X/2, v.tile.Y), Y: p.X.Add(p.Y) / 2}
}

func (v projection) toCells(p fixed.Vec2) fixed.Vec2 {
	if !v.isometric {
		return fixed.Vec2{X: p.X.Div(v.tile.X), Y: p.Y.Div(v.tile.Y)}
	}
	x := p.X.MulDiv(v.tile.Y, v.tile.X)
	return fixed.Vec2{X: p.Y.Add(x).Div(v.tile.Y), Y: p.Y.Sub(x).Div(v.tile.Y)}
}

type shapeKind int8

const (
	polygon shapeKind = iota
	polyline
	marker // a point or a text, which never blocks
)

type shape struct {
	kind   shapeKind
	points []fixed.Vec2
}

func rectangle(size fixed.Vec2) shape {
	return shape{polygon, []fixed.Vec2{{}, {X: size.X}, size, {Y: size.Y}}}
}

// rounded is a rectangle with elliptic corners, each of eight straight pieces.
func rounded(size, radius fixed.Vec2) (s shape) {
	const pieces = 8
	far := size.Sub(radius)
	for quarter, centre := range []fixed.Vec2{far, {X: radius.X, Y: far.Y}, radius, {X: far.X, Y: radius.Y}} {
		for i := range pieces + 1 {
			angle := fixed.Degrees(fixed.Ratio(int64(90*(quarter*pieces+i)), pieces))
			s.points = append(s.points, centre.Add(times(angle.Dir(), radius)))
		}
	}
	return s
}

func (s shape) mapped(f func(fixed.Vec2) fixed.Vec2) shape {
	points := make([]fixed.Vec2, len(s.points))
	for i, p := range s.points {
		points[i] = f(p)
	}
	return shape{s.kind, points}
}

func times(a, b fixed.Vec2) fixed.Vec2 { return fixed.Vec2{X: a.X.Mul(b.X), Y: a.Y.Mul(b.Y)} }

func corner(c grid.Cell) fixed.Vec2 { return fixed.Vec2{X: fixed.FromInt(c.X), Y: fixed.FromInt(c.Y)} }

func bounds(points []fixed.Vec2) (low, high fixed.Vec2) {
	low, high = points[0], points[0]
	for _, p := range points {
		low, high = low.Min(p), high.Max(p)
	}
	return low, high
}

// block blocks the cells that s reaches into. A shape drawn by hand spills over
// by a pixel, so the rim of a cell does not count, unless the shape would then
// vanish. A line along the border of two cells blocks both.
func (l *loader) block(e *element, s shape) {
	const rim, hair = fixed.One / 16, fixed.One >> 16
	if s.kind == polyline || !l.cover(e, s, rim) && !l.cover(e, s, hair) {
		l.cover(e, s, -hair)
	}
}

// cover blocks each cell that s overlaps when the cell is shrunk by margin on
// every side, and reports whether there was any, on the map or beside it.
func (l *loader) cover(e *element, s shape, margin fixed.Num) (hit bool) {
	width, height := l.level.Grid.Size()
	// span gives the cells from 0 to limit-1 that reach into the interval.
	span := func(low, high fixed.Num, limit int32) (first, last int32) {
		return max(low.Add(margin).Int(), 0), min(high.Sub(margin).Sub(1).Int(), limit-1)
	}
	fill := func(y int32, left, right fixed.Num) {
		first, last := span(left, right, width)
		hit = hit || left.Add(margin).Int() <= right.Sub(margin).Sub(1).Int()
		for x := first; x <= last && l.spend(e, 1); x++ {
			l.level.Grid.SetBlocked(grid.Cell{X: x, Y: y}, true)
		}
	}
	low, high := bounds(s.points)
	first, last := span(low.Y, high.Y, height)
	if !l.spend(e, 4*len(s.points)) || first > last {
		return low.Y.Add(margin).Int() <= high.Y.Sub(margin).Sub(1).Int()
	}
	var crossings []fixed.Num
	for y := first; y <= last && l.spend(e, len(s.points)); y++ {
		top, middle, bottom := fixed.FromInt(y)+margin, fixed.FromInt(y)+fixed.Half, fixed.FromInt(y+1)-margin
		crossings = crossings[:0]
		for i, a := range s.points {
			if s.kind == polyline && i == len(s.points)-1 {
				break
			}
			b := s.points[(i+1)%len(s.points)]
			if a.Y > b.Y {
				a, b = b, a
			}
			if a.Y >= bottom || b.Y <= top {
				continue
			}
			xAt := func(y fixed.Num) fixed.Num { return a.X.Add(b.X.Sub(a.X).MulDiv(y.Sub(a.Y), b.Y.Sub(a.Y))) }
			from, to := a.X, b.X
			if a.Y != b.Y {
				from, to = xAt(max(a.Y, top)), xAt(min(b.Y, bottom))
			}
			fill(y, min(from, to), max(from, to))
			if s.kind == polygon && a.Y <= middle && middle < b.Y {
				crossings = append(crossings, xAt(middle))
			}
		}
		// The edges have marked their cells; this marks those wholly inside.
		slices.Sort(crossings)
		for i := 1; i < len(crossings); i += 2 {
			fill(y, crossings[i-1], crossings[i])
		}
	}
	return hit
}
