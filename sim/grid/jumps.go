package grid

// The costs of steps. 19601/13860 is √2 to within 2e-9, and is small enough for
// the cost of any path to share a word with a cell's number.
const (
	straightCost = 13860
	diagonalCost = 19601
)

// maxKeptJumps bounds the jumps that are remembered, to 32 MiB.
const maxKeptJumps = 1 << 22

// origin is the index of the corner that stands for the start of every search,
// so that searches from ever new cells do not make the graph grow.
const origin = 0

// A heading is the straight direction in which a jump ends.
type heading uint8

const (
	east heading = iota
	west
	south
	north
)

// A corner is a jump point: a cell just past an obstacle, where a shortest path
// may have to turn.
type corner struct {
	x, y   int16
	number int32 // y*width + x

	// What the search of this serial number knows of it.
	serial  uint64
	cost    int64
	parent  int32
	heading heading
	settled bool

	onward [4]span // by heading, the jumps from here
}

// A span is a part of graph.jumps. It is known if its end is above 0.
type span struct{ start, end int32 }

// A jump goes diagonally, if at all, and then straight, to a corner.
type jump struct {
	target uint32 // the corner's index<<2 | heading
	cost   int32
}

// A graph finds the jumps of jump point search (Harabor and Grastien) by
// scanning the map, and remembers them until the map changes. They do not
// depend on the goal, so a remembered list is just what a scan would give.
type graph struct {
	mirror
	corners []corner
	jumps   []jump
	// index holds, by cell number, a place in corners. It is believed only
	// if that corner agrees, so it never needs clearing.
	index []int32
}

// forget drops everything that was derived from the mirror.
func (g *graph) forget() {
	g.corners = append(g.corners[:0], corner{number: -1, parent: -1}) // the origin
	g.jumps = append(g.jumps[:0], jump{})                             // so that no span ends at 0
	if cells := int(g.copied.width * g.copied.height); len(g.index) < cells {
		g.index = make([]int32, cells)
	}
}

// cornerAt returns the index of a cell's corner, which it adds if need be.
func (g *graph) cornerAt(x, y int32) int32 {
	number := y*g.copied.width + x
	if i := g.index[number]; int(i) < len(g.corners) && g.corners[i].number == number {
		return i
	}
	g.index[number] = int32(len(g.corners))
	g.corners = append(g.corners, corner{x: int16(x), y: int16(y), number: number})
	return g.index[number]
}

// fromStart returns the jumps in all directions, valid until the next scan.
func (g *graph) fromStart(x, y int32) []jump {
	start := len(g.jumps)
	for _, step := range [2]int32{1, -1} {
		g.scanRow(x, y, step, 0)
		g.scanColumn(x, y, step, 0)
		g.scanDiagonal(x, y, step, 1)
		g.scanDiagonal(x, y, step, -1)
	}
	return g.take(start)
}

// take removes and returns the last jumps found.
func (g *graph) take(start int) []jump {
	found := g.jumps[start:]
	g.jumps = g.jumps[:start]
	return found
}

// onward returns the jumps that a shortest path can take after reaching a
// corner with a heading. They are valid until the next scan.
func (g *graph) onward(i int32, h heading) []jump {
	c := &g.corners[i]
	if known := c.onward[h]; known.end > 0 {
		return g.jumps[known.start:known.end]
	}
	start := len(g.jumps)
	g.scanOnward(int32(c.x), int32(c.y), h)
	if len(g.jumps) > maxKeptJumps {
		return g.take(start)
	}
	g.corners[i].onward[h] = span{int32(start), int32(len(g.jumps))}
	return g.jumps[start:]
}

// scanOnward looks ahead, and round any obstacle that has just been passed.
func (g *graph) scanOnward(x, y int32, h heading) {
	step := 1 - 2*int32(h&1)
	if h == east || h == west {
		g.scanRow(x, y, step, 0)
		for _, side := range [2]int32{1, -1} {
			if !g.isOpen(x-step, y+side) && g.isOpen(x, y+side) {
				g.scanColumn(x, y, side, 0)
				g.scanDiagonal(x, y, step, side)
			}
		}
		return
	}
	g.scanColumn(x, y, step, 0)
	for _, side := range [2]int32{1, -1} {
		if !g.isOpen(x+side, y-step) && g.isOpen(x+side, y) {
			g.scanRow(x, y, side, 0)
			g.scanDiagonal(x, y, side, step)
		}
	}
}

// scanDiagonal makes no corners on the diagonal itself: it jumps on to those
// that its rows and columns lead to, which keeps the queue short.
func (g *graph) scanDiagonal(x, y, dx, dy int32) {
	for cost := int32(diagonalCost); g.canStepDiagonally(x, y, dx, dy); cost += diagonalCost {
		x, y = x+dx, y+dy
		g.scanRow(x, y, dx, cost)
		g.scanColumn(x, y, dy, cost)
	}
}

func (g *graph) scanRow(x, y, dx, cost int32) {
	if n := g.rows.jump(g.rows.bit(y, x), dx); n > 0 {
		g.add(x+n*dx, y, east+heading(dx>>1&1), cost+n*straightCost)
	}
}

func (g *graph) scanColumn(x, y, dy, cost int32) {
	if n := g.columns.jump(g.columns.bit(x, y), dy); n > 0 {
		g.add(x, y+n*dy, south+heading(dy>>1&1), cost+n*straightCost)
	}
}

func (g *graph) add(x, y int32, h heading, cost int32) {
	g.jumps = append(g.jumps, jump{target: uint32(g.cornerAt(x, y))<<2 | uint32(h), cost: cost})
}
