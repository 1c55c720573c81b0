package grid

import "math/bits"

// A mirror is a copy of a map in the form that a search reads.
type mirror struct {
	copied        Map
	rows, columns lines
}

// follow makes the mirror equal to m, which must have cells, and reports
// whether it differed. It compares the cells themselves: a revision number
// repeats after a rollback, and a hash can collide.
func (r *mirror) follow(m *Map) (changed bool) {
	if r.copied.width != m.width || r.copied.height != m.height {
		r.copied = Map{width: m.width, height: m.height, open: zeroed(r.copied.open, int32(len(m.open)))}
		r.rows.reset(m.height, m.width)
		r.columns.reset(m.width, m.height)
	} else if string(r.copied.open) == string(m.open) {
		return false
	}
	const block = 256 // bytes; most blocks are unchanged and compare at once
	for start := 0; start < len(m.open); start += block {
		end := min(start+block, len(m.open))
		had, has := r.copied.open[start:end], m.open[start:end]
		if string(had) == string(has) {
			continue
		}
		for i := range has {
			if had[i] != has[i] {
				r.flip(int32(start+i), had[i]^has[i])
			}
		}
		copy(had, has)
	}
	r.rows.refresh()
	r.columns.refresh()
	return true
}

// flip changes some of the cells that one byte of the map holds.
func (r *mirror) flip(offset int32, cells byte) {
	perRow := rowBytes(r.copied.width)
	left, y := offset%perRow<<3, offset/perRow
	for ; cells != 0; cells &= cells - 1 {
		// A damaged snapshot may have bits past the end of a row.
		if x := left + int32(bits.TrailingZeros8(cells)); x < r.copied.width {
			r.rows.flip(y, x)
			r.columns.flip(x, y)
		}
	}
}

// isOpen also answers for the cells that border the map.
func (r *mirror) isOpen(x, y int32) bool { return r.rows.isOpen(r.rows.bit(y, x)) }

// canStepDiagonally reports whether the step is open and cuts no corner.
func (r *mirror) canStepDiagonally(x, y, dx, dy int32) bool {
	here := r.rows.bit(y, x)
	beside := here + dy*r.rows.stride<<6
	return r.rows.isOpen(here+dx) && r.rows.isOpen(beside) && r.rows.isOpen(beside+dx)
}
