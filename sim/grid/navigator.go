package grid

import "github.com/evenstep/evenstep/sim/fixed"

// A Navigator is all that moving about needs of a map. It speaks of positions,
// not cells, so a navigation mesh can implement it as [Terrain] does for a grid.
// One goroutine at a time uses it, and its answers depend only on the map.
type Navigator interface {
	// Clear reports whether one can walk straight from a to b. Clear(p, p)
	// reports whether one can stand at p.
	Clear(a, b fixed.Vec2) bool
	// Route appends to dst a short path that is [Walkable], whose first point
	// is from and whose last is to. If there is none it returns dst and false.
	Route(dst []fixed.Vec2, from, to fixed.Vec2) (path []fixed.Vec2, found bool)
}

// Walkable reports whether the way from each point of a path to the next is
// clear. An empty path is not walkable. The work grows with the path's length,
// so bound that first if a client sent it.
func Walkable(n Navigator, path []fixed.Vec2) bool { return walkable(path, n.Clear) }

// Terrain is the [Navigator] of a grid. Like the [Finder] inside, it is scratch
// and must not be copied after use.
type Terrain struct {
	// Map may be changed, or replaced, between calls. If nil, nothing is open.
	Map *Map

	finder Finder
	cells  []Cell
}

var _ Navigator = (*Terrain)(nil)

// Clear is [Map.Clear].
func (t *Terrain) Clear(a, b fixed.Vec2) bool { return t.Map != nil && t.Map.Clear(a, b) }

// Route appends the two ends if the line between them is clear, and otherwise
// a shortest grid path, smoothed, which turns in the middles of cells.
func (t *Terrain) Route(dst []fixed.Vec2, from, to fixed.Vec2) (path []fixed.Vec2, found bool) {
	if t.Map == nil {
		return dst, false
	}
	if t.Map.Clear(from, to) {
		return append(dst, from, to), true
	}
	if t.cells, found = t.finder.Path(t.cells[:0], t.Map, CellAt(from), CellAt(to)); !found {
		return dst, false
	}
	path = append(dst, from)
	for _, c := range t.cells {
		path = append(path, c.Center())
	}
	path = append(path, to)
	return path[:len(dst)+len(smooth(path[len(dst):], t.Map.Clear))], true
}
