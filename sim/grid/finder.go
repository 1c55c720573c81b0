package grid

import "slices"

// numberBits holds the number of any cell.
const numberBits = 24

// A Finder finds shortest paths. It is scratch, never state: it remembers what
// it has learnt of the last map, but checks every cell before each search, so a
// used Finder and a new one give the same path.
//
// The zero Finder is ready. One goroutine at a time may use it, and it must not
// be copied after use. It works on any map, but is fastest when kept to one.
type Finder struct {
	graph   graph
	regions regions
	queue   queue
	serial  uint64 // of the present search
	goal    goal
}

// A goal is a cell, and how far its row and column are open around it.
type goal struct {
	Cell
	left, right, top, bottom int32
}

// Path appends to dst a shortest path on m, in steps to the eight neighbours
// that never cut a blocked corner. The path is its first cell, each cell where
// it turns, and its last cell; from a cell to itself it is that one cell. If an
// end is blocked or there is no way, Path returns dst and false.
//
// Which of several shortest paths is chosen depends only on the cells of m and
// the two ends; docs/grid.md gives the rule.
func (f *Finder) Path(dst []Cell, m *Map, from, to Cell) (path []Cell, found bool) {
	if !m.Open(from) || !m.Open(to) {
		return dst, false
	}
	if f.graph.follow(m) {
		f.graph.forget()
		f.regions.current = false
	}
	if f.regions.current && !f.connected(from, to) {
		return dst, false
	}
	last, found := f.search(from, to)
	if !found {
		return dst, false
	}
	return f.trace(dst, last), true
}

// search is A* over corners. It returns the last corner before the goal.
func (f *Finder) search(from, to Cell) (last int32, found bool) {
	g := &f.graph
	f.serial++
	f.queue = f.queue[:0]
	f.goal.Cell = to
	f.goal.left, f.goal.right = g.rows.run(to.Y, to.X)
	f.goal.top, f.goal.bottom = g.columns.run(to.X, to.Y)

	g.corners[origin].x, g.corners[origin].y = int16(from.X), int16(from.Y)
	if f.seesGoal(from) {
		return origin, true
	}
	f.relax(origin, g.fromStart(from.X, from.Y))

	// Labelling regions reads the whole map, so after a change it waits until
	// a search has cost about as much, or has failed.
	patience := 1 + len(g.rows.open)/4
	for len(f.queue) > 0 {
		i := g.index[f.queue.pop()&(1<<numberBits-1)]
		c := &g.corners[i]
		if c.settled {
			continue
		}
		c.settled = true
		// No estimate is lower than this corner's, which is then exact.
		if f.seesGoal(c.cell()) {
			return i, true
		}
		f.relax(i, g.onward(i, c.heading))
		if patience--; patience == 0 && !f.connected(from, to) {
			break
		}
	}
	f.regions.update(&g.mirror)
	return 0, false
}

func (f *Finder) connected(a, b Cell) bool {
	f.regions.update(&f.graph.mirror)
	return f.regions.of(a) == f.regions.of(b)
}

// relax queues the corners to which these jumps are the best way so far.
func (f *Finder) relax(from int32, jumps []jump) {
	corners := f.graph.corners
	base := corners[from].cost
	for _, j := range jumps {
		c, cost := &corners[j.target>>2], base+int64(j.cost)
		if c.serial == f.serial && (c.cost <= cost || c.settled) {
			continue
		}
		c.serial, c.cost, c.parent, c.heading, c.settled = f.serial, cost, from, heading(j.target&3), false
		dx, dy := abs(f.goal.X-int32(c.x)), abs(f.goal.Y-int32(c.y))
		estimate := cost + int64(max(dx, dy)*straightCost+min(dx, dy)*(diagonalCost-straightCost))
		f.queue.push(uint64(estimate)<<numberBits | uint64(c.number))
	}
}

// seesGoal reports whether going diagonally and then straight reaches the goal.
func (f *Finder) seesGoal(c Cell) bool {
	turn := elbow(c, f.goal.Cell)
	if turn.X < f.goal.left || turn.X > f.goal.right || turn.Y < f.goal.top || turn.Y > f.goal.bottom {
		return false
	}
	for step := direction(c, turn); c != turn; c = (Cell{c.X + step.X, c.Y + step.Y}) {
		if !f.graph.canStepDiagonally(c.X, c.Y, step.X, step.Y) {
			return false
		}
	}
	return true
}

// trace appends the path that ends with the last corner and the goal.
func (f *Finder) trace(dst []Cell, last int32) []Cell {
	start := len(dst)
	dst = append(dst, f.goal.Cell)
	var going Cell
	for i := last; i >= 0; i = f.graph.corners[i].parent {
		c := f.graph.corners[i].cell()
		for _, next := range [2]Cell{elbow(c, dst[len(dst)-1]), c} {
			switch step := direction(dst[len(dst)-1], next); step {
			case Cell{}:
			case going:
				dst[len(dst)-1] = next
			default:
				dst, going = append(dst, next), step
			}
		}
	}
	slices.Reverse(dst[start:])
	return dst
}

func (c *corner) cell() Cell { return Cell{int32(c.x), int32(c.y)} }

// elbow returns where the way from a to b stops being diagonal.
func elbow(a, b Cell) Cell {
	n := min(abs(b.X-a.X), abs(b.Y-a.Y))
	return Cell{a.X + min(max(b.X-a.X, -n), n), a.Y + min(max(b.Y-a.Y, -n), n)}
}

// direction returns the step from a towards b.
func direction(a, b Cell) Cell {
	return Cell{min(max(b.X-a.X, -1), 1), min(max(b.Y-a.Y, -1), 1)}
}

func abs(n int32) int32 { return max(n, -n) }
