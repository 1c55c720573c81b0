// Package astar is the baseline for paths: A* on flat arrays with a binary
// heap. It has integer costs, the octile estimate, ties broken towards the goal
// and a blocked border in place of range checks, and between searches it
// neither allocates nor clears anything.
package astar

import (
	"math/bits"
	"slices"

	"github.com/evenstep/evenstep/sim/grid"
)

const straight, diagonal = 13860, 19601

// A Search holds a copy of one map.
type Search struct {
	stride int32
	open   []bool
	nodes  []node
	heap   []entry
	serial uint32
	goal   grid.Cell
}

type node struct {
	cost   int64
	parent int32
	serial uint32 // the search's once reached, and one more once closed
}

type entry struct {
	key  uint64 // the estimate of the whole way, then of what is left
	x, y int32
}

// New prepares to search m as it is now.
func New(m *grid.Map) *Search {
	width, height := m.Size()
	cells := (width + 2) * (height + 2)
	s := &Search{stride: width + 2, open: make([]bool, cells), nodes: make([]node, cells)}
	for y := range height {
		for x := range width {
			s.open[s.index(x, y)] = m.Open(grid.Cell{X: x, Y: y})
		}
	}
	return s
}

func (s *Search) index(x, y int32) int32 { return (y+1)*s.stride + x + 1 }

// Path appends every cell of a shortest path between two open cells, if there is one.
func (s *Search) Path(dst []grid.Cell, from, to grid.Cell) []grid.Cell {
	s.serial += 2
	s.heap, s.goal = s.heap[:0], to
	s.push(s.index(from.X, from.Y), from.X, from.Y, 0, -1)
	for goal := s.index(to.X, to.Y); len(s.heap) > 0; {
		x, y := s.pop()
		i := s.index(x, y)
		if i == goal {
			return s.trace(dst, goal)
		}
		if n := &s.nodes[i]; n.serial == s.serial {
			n.serial++
			s.expand(i, x, y, n.cost)
		}
	}
	return dst
}

func (s *Search) expand(i, x, y int32, cost int64) {
	up, down := i-s.stride, i+s.stride
	west, east, north, south := s.open[i-1], s.open[i+1], s.open[up], s.open[down]
	near, far := cost+straight, cost+diagonal
	if west && s.improves(i-1, near) {
		s.push(i-1, x-1, y, near, i)
	}
	if east && s.improves(i+1, near) {
		s.push(i+1, x+1, y, near, i)
	}
	if north && s.improves(up, near) {
		s.push(up, x, y-1, near, i)
	}
	if south && s.improves(down, near) {
		s.push(down, x, y+1, near, i)
	}
	if north && west && s.open[up-1] && s.improves(up-1, far) {
		s.push(up-1, x-1, y-1, far, i)
	}
	if north && east && s.open[up+1] && s.improves(up+1, far) {
		s.push(up+1, x+1, y-1, far, i)
	}
	if south && west && s.open[down-1] && s.improves(down-1, far) {
		s.push(down-1, x-1, y+1, far, i)
	}
	if south && east && s.open[down+1] && s.improves(down+1, far) {
		s.push(down+1, x+1, y+1, far, i)
	}
}

func (s *Search) improves(i int32, cost int64) bool {
	return s.nodes[i].serial < s.serial || cost < s.nodes[i].cost
}

func (s *Search) push(i, x, y int32, cost int64, parent int32) {
	s.nodes[i] = node{cost, parent, s.serial}
	dx, dy := max(x-s.goal.X, s.goal.X-x), max(y-s.goal.Y, s.goal.Y-y)
	left := int64(max(dx, dy)*straight + min(dx, dy)*(diagonal-straight))
	e := entry{uint64(cost+left)<<24 | uint64(left>>4), x, y}
	s.heap = append(s.heap, e)
	s.raise(len(s.heap)-1, e)
}

func (s *Search) raise(i int, e entry) {
	heap := s.heap
	for i > 0 && heap[(i-1)>>1].key > e.key {
		heap[i] = heap[(i-1)>>1]
		i = (i - 1) >> 1
	}
	heap[i] = e
}

// pop chooses a child without a branch, as package grid's heap does.
func (s *Search) pop() (x, y int32) {
	heap := s.heap
	last := len(heap) - 1
	first, gap := heap[0], 0
	for child := 1; child < last; child = 2*gap + 1 {
		_, right := bits.Sub64(heap[child+1].key, heap[child].key, 0)
		child += int(right)
		heap[gap], gap = heap[child], child
	}
	s.raise(gap, heap[last])
	s.heap = heap[:last]
	return first.x, first.y
}

func (s *Search) trace(dst []grid.Cell, goal int32) []grid.Cell {
	start := len(dst)
	for i := goal; i >= 0; i = s.nodes[i].parent {
		dst = append(dst, grid.Cell{X: i%s.stride - 1, Y: i/s.stride - 1})
	}
	slices.Reverse(dst[start:])
	return dst
}
