package plan

import "unsafe"

// Stripping the padding from a long row is most of the cost of a hash. A call
// to copy for each run of each element is several times slower than this: cut
// the runs into moves of a fixed width, and make each move for a block of
// elements in one tight loop.
const (
	minPack   = 4    // shorter rows are not worth it
	blockSize = 8192 // bytes; a block and its output stay in the first-level cache
	maxWidth  = 32
	maxMoves  = 32 // beyond this the runs are long, and copy does as well
)

// A move takes width bytes, a power of two, from a value to its encoding.
type move struct{ from, to, width uintptr }

func movesOf(runs []span) []move {
	var moves []move
	var to uintptr
	for _, r := range runs {
		if r.node != nil {
			return nil
		}
		for done := uintptr(0); done < r.size; {
			width := uintptr(1)
			for width < r.size-done && width < maxWidth && 2*width <= r.size {
				width *= 2
			}
			// The last move may overlap the one before, but stays in the run.
			at := min(done, r.size-width)
			if moves = append(moves, move{r.offset + at, to + at, width}); len(moves) > maxMoves {
				return nil
			}
			done = at + width
		}
		to += r.size
	}
	return moves
}

func (n *Node) pack(dst, src unsafe.Pointer, count int) {
	block := max(int(blockSize/n.size), minPack)
	for i := 0; i < count; i += block {
		rows := uintptr(min(block, count-i))
		for _, m := range n.moves {
			d, s := unsafe.Add(dst, uintptr(i)*n.wire+m.to), unsafe.Add(n.at(src, i), m.from)
			switch m.width {
			case 1:
				column[[1]byte](d, s, n.wire, n.size, rows)
			case 2:
				column[[2]byte](d, s, n.wire, n.size, rows)
			case 4:
				column[[4]byte](d, s, n.wire, n.size, rows)
			case 8:
				column[[8]byte](d, s, n.wire, n.size, rows)
			case 16:
				column[[16]byte](d, s, n.wire, n.size, rows)
			default:
				wideColumn(d, s, n.wire, n.size, rows)
			}
		}
	}
}

// column makes one move for rows elements, of which there is at least one. It
// never forms a pointer past the last, which the collector would not forgive.
//
//go:noinline
func column[W any](d, s unsafe.Pointer, dStep, sStep, rows uintptr) {
	for ; rows > 4; rows -= 4 {
		*(*W)(d) = *(*W)(s)
		*(*W)(unsafe.Add(d, dStep)) = *(*W)(unsafe.Add(s, sStep))
		d, s = unsafe.Add(d, 2*dStep), unsafe.Add(s, 2*sStep)
		*(*W)(d) = *(*W)(s)
		*(*W)(unsafe.Add(d, dStep)) = *(*W)(unsafe.Add(s, sStep))
		d, s = unsafe.Add(d, 2*dStep), unsafe.Add(s, 2*sStep)
	}
	for i := range rows {
		*(*W)(unsafe.Add(d, i*dStep)) = *(*W)(unsafe.Add(s, i*sStep))
	}
}

// wideColumn moves two halves, as the compiler calls memmove for 32 bytes.
//
//go:noinline
func wideColumn(d, s unsafe.Pointer, dStep, sStep, rows uintptr) {
	for {
		to, from := (*[2][16]byte)(d), (*[2][16]byte)(s)
		to[0] = from[0]
		to[1] = from[1]
		if rows--; rows == 0 {
			return
		}
		d, s = unsafe.Add(d, dStep), unsafe.Add(s, sStep)
	}
}
