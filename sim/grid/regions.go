package grid

import (
	"cmp"
	"math/bits"
	"slices"
)

// regions knows which open cells are connected. As no step cuts a corner,
// diagonals connect nothing that straight steps do not, so it is enough to
// join each run of open cells in a row to those that it touches in the row above.
type regions struct {
	current  bool
	runs     []run
	rowStart []int32 // row y has runs[rowStart[y]:rowStart[y+1]]
}

type run struct {
	first, last int16
	parent      int32 // a run of the same region; a region's root names itself
}

// update labels the regions of m, unless they are current.
func (r *regions) update(m *mirror) {
	if r.current {
		return
	}
	r.current, r.runs, r.rowStart = true, r.runs[:0], r.rowStart[:0]
	above := int32(0)
	for y := range m.copied.height {
		start := int32(len(r.runs))
		r.rowStart = append(r.rowStart, start)
		r.addRuns(m.rows.open[(y+1)*m.rows.stride:][:m.rows.stride])
		for here := start; above < start && int(here) < len(r.runs); {
			a, h := r.runs[above], r.runs[here]
			if a.first <= h.last && h.first <= a.last {
				one, other := r.root(above), r.root(here)
				r.runs[max(one, other)].parent = min(one, other)
			}
			if a.last < h.last {
				above++
			} else {
				here++
			}
		}
		above = start
	}
	r.rowStart = append(r.rowStart, int32(len(r.runs)))
}

func (r *regions) addRuns(row []uint64) {
	var carry uint64
	for i, word := range row {
		for edges := word ^ (word<<1 | carry); edges != 0; edges &= edges - 1 {
			bit := bits.TrailingZeros64(edges)
			x := int16(i<<6 + bit - 1)
			if word>>bit&1 != 0 {
				r.runs = append(r.runs, run{first: x, parent: int32(len(r.runs))})
			} else {
				r.runs[len(r.runs)-1].last = x - 1
			}
		}
		carry = word >> 63
	}
}

func (r *regions) root(i int32) int32 {
	for r.runs[i].parent != i {
		r.runs[i].parent = r.runs[r.runs[i].parent].parent
		i = r.runs[i].parent
	}
	return i
}

// of names the region of an open cell.
func (r *regions) of(c Cell) int32 {
	start := r.rowStart[c.Y]
	i, _ := slices.BinarySearchFunc(r.runs[start:r.rowStart[c.Y+1]], int16(c.X), func(r run, x int16) int {
		return cmp.Compare(r.last, x)
	})
	return r.root(start + int32(i))
}
