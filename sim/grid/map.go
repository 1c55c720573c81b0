package grid

import (
	"errors"
	"slices"
	"strconv"
)

// MaxSide is the greatest width or height of a map, in cells.
const MaxSide = 4096

// A Cell is a square of a map. (0,0) is top left, and Y grows downwards.
type Cell struct{ X, Y int32 }

// A Map says which cells are open. It is plain state of one bit a cell: keep it
// in a simulation's state if its obstacles change, and in the assets if not.
// Everything outside it is blocked, and the zero Map has no cells.
//
// Assigning a Map shares its cells, as with a slice; see [Map.Clone].
type Map struct {
	width, height int32
	open          []byte // row by row, each in whole bytes, lowest bit first
}

// New returns a map whose cells are all open.
func New(width, height int32) (Map, error) {
	if !validSize(width, height) {
		return Map{}, errors.New("grid: a map of " + strconv.Itoa(int(width)) + " by " + strconv.Itoa(int(height)) +
			" cells; each side must be from 1 to " + strconv.Itoa(MaxSide))
	}
	row := slices.Repeat([]byte{0xff}, int(rowBytes(width)))
	row[len(row)-1] >>= -width & 7
	return Map{width: width, height: height, open: slices.Repeat(row, int(height))}, nil
}

func validSize(width, height int32) bool {
	return width >= 1 && width <= MaxSide && height >= 1 && height <= MaxSide
}

func rowBytes(width int32) int32 { return (width + 7) >> 3 }

// Size returns the width and height in cells. A map decoded from a damaged
// snapshot, whose fields disagree, has no cells.
func (m *Map) Size() (width, height int32) {
	if !validSize(m.width, m.height) || len(m.open) != int(rowBytes(m.width)*m.height) {
		return 0, 0
	}
	return m.width, m.height
}

// Contains reports whether c is on the map.
func (m *Map) Contains(c Cell) bool {
	width, height := m.Size()
	return uint32(c.X) < uint32(width) && uint32(c.Y) < uint32(height)
}

// Open reports whether c is on the map and free of obstacles.
func (m *Map) Open(c Cell) bool { return m.Contains(c) && m.openAt(c.X, c.Y) }

// openAt is Open for a cell that is known to be on the map.
func (m *Map) openAt(x, y int32) bool {
	return m.open[y*rowBytes(m.width)+x>>3]>>(x&7)&1 != 0
}

// SetBlocked puts an obstacle on c or takes it away. Off the map it does nothing.
func (m *Map) SetBlocked(c Cell, blocked bool) {
	if !m.Contains(c) {
		return
	}
	cells, bit := &m.open[c.Y*rowBytes(m.width)+c.X>>3], byte(1)<<(c.X&7)
	if blocked {
		*cells &^= bit
	} else {
		*cells |= bit
	}
}

// Clone returns a copy that shares no memory with m.
func (m *Map) Clone() Map {
	return Map{width: m.width, height: m.height, open: slices.Clone(m.open)}
}
