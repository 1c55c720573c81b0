package worldpack

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"

	"github.com/evenstep/evenstep/internal/varint"
	"github.com/evenstep/evenstep/sim/grid"
)

// MaxMap bounds a packed map: the largest checkerboard.
const MaxMap = grid.MaxSide*grid.MaxSide + 16

// PackMap returns a map as varints: its width and height, then the lengths of
// runs of cells, row after row, open and blocked in turn.
func PackMap(m *grid.Map) []byte {
	width, height := m.Size()
	b := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(width)), uint64(height))
	open, run := true, uint64(0)
	for y := range height {
		for x := range width {
			if m.Open(grid.Cell{X: x, Y: y}) != open {
				b, open, run = binary.AppendUvarint(b, run), !open, 0
			}
			run++
		}
	}
	return binary.AppendUvarint(b, run)
}

// MapHash names a packed map.
func MapHash(packed []byte) string {
	sum := sha256.Sum256(packed)
	return string(sum[:16])
}

// UnpackMap undoes PackMap.
func UnpackMap(packed []byte) (*grid.Map, error) {
	r := varint.Reader{Rest: packed}
	width, height := r.Uint(grid.MaxSide), r.Uint(grid.MaxSide)
	m, err := grid.New(int32(width), int32(height))
	if err != nil {
		return nil, err
	}
	at := uint64(0)
	for open := true; len(r.Rest) > 0; open = !open {
		end := at + r.Uint(width*height-at)
		for ; !open && at < end; at++ {
			m.SetBlocked(grid.Cell{X: int32(at % width), Y: int32(at / width)}, true)
		}
		at = end
	}
	if r.Bad || at != width*height {
		return nil, errors.New("the map's runs do not add up to its size")
	}
	return &m, nil
}

// PackCell returns a cell of a map as one number.
func PackCell(c grid.Cell) uint32 { return uint32(c.Y)*grid.MaxSide + uint32(c.X) }

// UnpackCell undoes PackCell.
func UnpackCell(n uint32) grid.Cell {
	return grid.Cell{X: int32(n % grid.MaxSide), Y: int32(n / grid.MaxSide)}
}
