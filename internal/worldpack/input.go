package worldpack

import (
	"encoding/binary"
	"math"

	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/varint"
)

const (
	// MaxInput bounds the packed bytes of an input, to fit a packet.
	MaxInput = 1000
	maxCount = 1<<53 - 1
)

// An Input is what a client sends: what it has applied, and every move that
// the server has yet to acknowledge.
//
//	| generation u8 | applied varint | missing varint | then, if there are moves,
//	| epoch varint | first varint | for each: time varint, figure
//
// A move's time and first spot are differences from those of the move before.
type Input struct {
	Generation uint8
	// Applied is the number of the newest update, or 0. Bit i of Missing is set
	// unless the update i+1 before it was applied too.
	Applied uint64
	Missing uint32
	// First is the number of Moves[0] in its epoch, from 1.
	Epoch, First uint64
	Moves        []motion.Move
}

// Append appends the input, with as many of its moves as fit in MaxInput.
func (in *Input) Append(b []byte) []byte {
	start := len(b)
	b = binary.AppendUvarint(binary.AppendUvarint(append(b, in.Generation), in.Applied), uint64(in.Missing))
	if len(in.Moves) == 0 {
		return b
	}
	b = binary.AppendUvarint(binary.AppendUvarint(b, in.Epoch), in.First)
	var time int64
	var from motion.Spot
	for _, m := range in.Moves {
		f := figure{m.Spots, m.Facing, m.Faces, m.Claim, m.Claim && !m.Rests}
		longer := f.append(binary.AppendVarint(b, m.Time-time), from)
		if len(longer)-start > MaxInput {
			break
		}
		b, time, from = longer, m.Time, m.Spots[0]
	}
	return b
}

// Parse reports whether body is well formed. It reuses the input's memory.
func (in *Input) Parse(body []byte) bool {
	if len(body) > MaxInput {
		return false
	}
	r := varint.Reader{Rest: body}
	*in = Input{Generation: r.Byte(), Applied: r.Uint(maxCount), Missing: uint32(r.Uint(math.MaxUint32)), Moves: in.Moves[:0]}
	if len(r.Rest) > 0 {
		in.Epoch, in.First = r.Uint(maxCount), r.Uint(maxCount)
	}
	var time int64
	var from motion.Spot
	for len(r.Rest) > 0 {
		var f figure
		if n := len(in.Moves); n < cap(in.Moves) {
			f.spots = in.Moves[:n+1][n].Spots
		}
		if time += r.Int(motion.MaxTime); time < 0 || time > motion.MaxTime {
			r.Fail()
		}
		f.parse(&r, from, motion.MaxPoints)
		from = f.spots[0]
		in.Moves = append(in.Moves, motion.Move{
			Time: time, Spots: f.spots, Claim: f.stream, Rests: f.stream && !f.moving, Faces: f.faces, Facing: f.facing,
		})
	}
	return !r.Bad
}
