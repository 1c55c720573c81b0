package grid

import "github.com/evenstep/evenstep/sim/fixed"

// Length returns the length of a path, in cells.
func Length(path []Cell) fixed.Num {
	var length fixed.Num
	for i := 1; i < len(path); i++ {
		length = length.Add(path[i-1].Center().Dist(path[i].Center()))
	}
	return length
}

// Walkable reports whether each cell of a path is open and sees the next. An
// empty path is not walkable.
func (m *Map) Walkable(path []Cell) bool { return walkable(path, m.Sees) }

// Smooth drops the turns of a path that a straight line can skip, in place,
// and returns what is left. A walkable path stays walkable, keeps its ends and
// gets no longer; it need not become the shortest path at any angle.
func (m *Map) Smooth(path []Cell) []Cell { return smooth(path, m.Sees) }

func walkable[P any](path []P, sees func(a, b P) bool) bool {
	if len(path) == 1 {
		return sees(path[0], path[0])
	}
	for i := 1; i < len(path); i++ {
		if !sees(path[i-1], path[i]) {
			return false
		}
	}
	return len(path) > 0
}

func smooth[P any](path []P, sees func(a, b P) bool) []P {
	kept := path[:0]
	for _, p := range path {
		for len(kept) >= 2 && sees(kept[len(kept)-2], p) {
			kept = kept[:len(kept)-1]
		}
		kept = append(kept, p)
	}
	return kept
}
