package grid

import (
	"math/big"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/evenstep/evenstep/sim/fixed"
)

// position favours edges, middles and places a hair from them.
func (d dice) position(m *Map) fixed.Vec2 {
	within := func(cell int32) fixed.Num {
		parts := []fixed.Num{0, 0, 1, fixed.Half, fixed.Half, fixed.Half + 1, fixed.One - 1, fixed.Num(uint32(d.Uint64()))}
		return fixed.FromInt(cell) + parts[d.below(8)]
	}
	c := d.cell(m)
	return fixed.Vec2{X: within(c.X), Y: within(c.Y)}
}

// exactlyClear sorts the line's crossings of the grid as exact fractions.
func exactlyClear(m *Map, a, b fixed.Vec2) bool {
	type crossing struct {
		at   *big.Rat
		step Cell
	}
	var crossings []crossing
	c, end := CellAt(a), CellAt(b)
	step := direction(c, end)
	for x := min(c.X, end.X) + 1; x <= max(c.X, end.X); x++ {
		crossings = append(crossings, crossing{big.NewRat(int64(fixed.FromInt(x)-a.X), int64(b.X-a.X)), Cell{step.X, 0}})
	}
	for y := min(c.Y, end.Y) + 1; y <= max(c.Y, end.Y); y++ {
		crossings = append(crossings, crossing{big.NewRat(int64(fixed.FromInt(y)-a.Y), int64(b.Y-a.Y)), Cell{0, step.Y}})
	}
	slices.SortFunc(crossings, func(p, q crossing) int { return p.at.Cmp(q.at) })
	for i := 0; i < len(crossings); i++ {
		next := Cell{c.X + crossings[i].step.X, c.Y + crossings[i].step.Y}
		if i+1 < len(crossings) && crossings[i].at.Cmp(crossings[i+1].at) == 0 {
			next = Cell{c.X + step.X, c.Y + step.Y}
			i++
		}
		if !canStep(m, c, next) {
			return false
		}
		c = next
	}
	return m.Open(c)
}

func TestClearIsExactFromBothEnds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := newDice(rapid.Uint64().Draw(t, "seed"))
		side := 2 + d.below(4)*d.below(12)
		m := scatter(d, side, side, 100/side, 1)
		for range 150 {
			a, b := d.position(m), d.position(m)
			if want := exactlyClear(m, a, b); m.Clear(a, b) != want || m.Clear(b, a) != want {
				t.Fatalf("%#v to %#v: %v, and back %v; want %v", a, b, m.Clear(a, b), m.Clear(b, a), want)
			}
		}
	})
}

func TestSmoothedPathsAndRoutesAreWalkableAndNoLonger(t *testing.T) {
	var f Finder
	var terrain Terrain
	rapid.Check(t, func(t *rapid.T) {
		m, d := drawMap(t)
		terrain.Map = m
		for range 20 {
			a, b := d.position(m), d.position(m)
			path, found := f.Path(nil, m, CellAt(a), CellAt(b))
			route, routed := terrain.Route([]fixed.Vec2{{X: -1}}, a, b)
			if routed != found || route[0].X != -1 || Walkable(&terrain, route[1:]) != found || m.Walkable(path) != found {
				t.Fatalf("path %v, but route %v", path, route)
			}
			if !found {
				continue
			}
			if route[1] != a || route[len(route)-1] != b {
				t.Fatalf("%v does not lead from %v to %v", route[1:], a, b)
			}
			short := m.Smooth(slices.Clone(path))
			if !m.Walkable(short) || short[0] != CellAt(a) || short[len(short)-1] != CellAt(b) || Length(short) > Length(path)+1000 {
				t.Fatalf("%v smoothed to %v", path, short)
			}
		}
	})
}

func TestWalkableRefusesWallsCornersAndTheOutside(t *testing.T) {
	m := openMap(3, 3)
	m.SetBlocked(Cell{1, 1}, true)
	for name, path := range map[string][]Cell{
		"empty":           nil,
		"inside a wall":   {{1, 1}},
		"through a wall":  {{0, 0}, {0, 1}, {2, 1}},
		"across a corner": {{0, 1}, {1, 0}},
		"off the map":     {{0, 0}, {-1, 0}, {0, 0}},
		"far away":        {{0, 0}, {-1 << 31, 1<<31 - 1}},
	} {
		var positions []fixed.Vec2
		for _, c := range path {
			positions = append(positions, c.Center())
		}
		if m.Walkable(path) || Walkable(&Terrain{Map: m}, positions) {
			t.Errorf("%s is walkable", name)
		}
	}
}

func TestSteadyStateDoesNotAllocate(t *testing.T) {
	m := scatter(newDice(5), 90, 90, 20, 3)
	terrain := &Terrain{Map: m}
	var route []fixed.Vec2
	d, door := newDice(6), Cell{45, 45}
	allocs := testing.AllocsPerRun(1, func() {
		d.Seed(6, 1)
		for i := range 100 {
			m.SetBlocked(door, i%2 == 0)
			route, _ = terrain.Route(route[:0], d.cell(m).Center(), d.cell(m).Center())
			Walkable(terrain, route)
		}
	})
	if allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}
