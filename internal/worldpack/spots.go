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
// with hasHeight, Z.
const (
	countMask = 0x0F
	hasHeight = 0x10
	hasFacing = 0x20
	isStream  = 0x40 // a sample or a claim
	isMoving  = 0x80 // and more will follow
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
	head := flag(f.faces, hasFacing) | flag(f.stream, isStream) | flag(f.moving, isMoving)
	for _, s := range f.spots {
		head |= flag(s.Z != from.Z, hasHeight)
	}
	if len(f.spots) <= countMask {
		b = append(b, head|byte(len(f.spots)))
	} else {
		b = binary.AppendUvarint(append(b, head), uint64(len(f.spots)))
	}
	if f.faces {
		b = append(b, byte(f.facing))
	}
	for _, s := range f.spots {
		b, from = appendSpot(b, from, s, head&hasHeight != 0), s
	}
	return b
}

// parse reuses f.spots.
func (f *figure) parse(r *varint.Reader, from motion.Spot, limit uint64) {
	head := r.Byte()
	*f = figure{spots: f.spots[:0], faces: head&hasFacing != 0, stream: head&isStream != 0, moving: head&isMoving != 0}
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
	for range count {
		from = parseSpot(r, from, head&hasHeight != 0)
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
