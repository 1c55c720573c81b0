// Package worldpack is the packed bodies that a world and its clients
// exchange. docs/world-protocol.md is its specification. It does no I/O.
package worldpack

import (
	"encoding/binary"

	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/varint"
)

// A leg and a move share one form:
//
//	| head u8 | count varint? | facing u8? | spots
//
// The low four bits of head are the number of spots, or 0 if a count follows.
// Each spot is its difference from the one before, as zigzag varints: X, Y and,
// with hasHeight, Z. With inCells, those but the first and the last are middles
// of cells, where a route turns, and take a byte each if they are near.
const (
	countMask = 0x0F
	hasHeight = 0x10
	hasFacing = 0x20
	isStream  = 0x40 // a sample or a claim
	isMoving  = 0x80 // with isStream: more will follow
	inCells   = 0x80 // without it

	farCells = 15 // half a byte that says a varint follows
)

type figure struct {
	spots          []motion.Spot
	facing         motion.Facing
	faces          bool
	stream, moving bool
}

func flag(set bool, bit byte) byte {
	if set {
		return bit
	}
	return 0
}

func (f *figure) append(b []byte, from motion.Spot) []byte {
	head := flag(f.faces, hasFacing) | flag(f.stream, isStream) | flag(f.stream && f.moving, isMoving)
	for _, s := range f.spots {
		head |= flag(s.Z != from.Z, hasHeight)
	}
	cells := len(f.spots) > 2
	for i := 1; i < len(f.spots)-1; i++ {
		cells = cells && f.spots[i] == middle(f.spots[i], f.spots[i-1].Z)
	}
	if head |= flag(cells, inCells); len(f.spots) <= countMask {
		b = append(b, head|byte(len(f.spots)))
	} else {
		b = binary.AppendUvarint(append(b, head), uint64(len(f.spots)))
	}
	if f.faces {
		b = append(b, byte(f.facing))
	}
	for i, s := range f.spots {
		if cells && i > 0 && i < len(f.spots)-1 {
			b = appendCell(b, from, s)
		} else {
			b = appendSpot(b, from, s, head&hasHeight != 0)
		}
		from = s
	}
	return b
}

// middle returns the middle of the cell that holds s, at a height.
func middle(s motion.Spot, z int32) motion.Spot {
	return motion.Spot{X: s.X&^(motion.Unit-1) + motion.Unit/2, Y: s.Y&^(motion.Unit-1) + motion.Unit/2, Z: z}
}

func appendCell(b []byte, from, s motion.Spot) []byte {
	from = middle(from, 0)
	dx, dy := (s.X-from.X)/motion.Unit, (s.Y-from.Y)/motion.Unit
	x, y := uint64(dx<<1^dx>>31), uint64(dy<<1^dy>>31)
	b = append(b, byte(min(x, farCells)|min(y, farCells)<<4))
	for _, zigzag := range [...]uint64{x, y} {
		if zigzag >= farCells {
			b = binary.AppendUvarint(b, zigzag-farCells)
		}
	}
	return b
}

func parseCell(r *varint.Reader, from motion.Spot) motion.Spot {
	s, halves := middle(from, from.Z), uint64(r.Byte())
	for _, coord := range [...]*int32{&s.X, &s.Y} {
		zigzag := halves & 0x0F
		if halves >>= 4; zigzag == farCells {
			zigzag += r.Uint(4 * motion.MaxCoord / motion.Unit)
		}
		if *coord += (int32(zigzag>>1) ^ -int32(zigzag&1)) * motion.Unit; *coord < -motion.MaxCoord || *coord > motion.MaxCoord {
			r.Fail()
			*coord = 0
		}
	}
	return s
}

// parse reuses f.spots.
func (f *figure) parse(r *varint.Reader, from motion.Spot, limit uint64) {
	head := r.Byte()
	*f = figure{spots: f.spots[:0], faces: head&hasFacing != 0, stream: head&isStream != 0, moving: head&(isStream|isMoving) == isStream|isMoving}
	count := uint64(head & countMask)
	if count == 0 {
		count = r.Uint(limit)
	}
	if f.faces {
		f.facing = motion.Facing(r.Byte())
	}
	if count == 0 || f.stream && count != 1 {
		r.Fail()
		count = 1 // so that the caller always has a spot
	}
	for i := range count {
		if head&inCells != 0 && i > 0 && i < count-1 {
			from = parseCell(r, from)
		} else {
			from = parseSpot(r, from, head&hasHeight != 0)
		}
		f.spots = append(f.spots, from)
	}
}

func appendSpot(b []byte, from, s motion.Spot, height bool) []byte {
	b = binary.AppendVarint(binary.AppendVarint(b, int64(s.X-from.X)), int64(s.Y-from.Y))
	if height {
		b = binary.AppendVarint(b, int64(s.Z-from.Z))
	}
	return b
}

func parseSpot(r *varint.Reader, s motion.Spot, height bool) motion.Spot {
	s.X, s.Y = parseCoord(r, s.X), parseCoord(r, s.Y)
	if height {
		s.Z = parseCoord(r, s.Z)
	}
	return s
}

func parseCoord(r *varint.Reader, from int32) int32 {
	v := int64(from) + r.Int(2*motion.MaxCoord)
	if v < -motion.MaxCoord || v > motion.MaxCoord {
		r.Fail()
		return 0
	}
	return int32(v)
}
