package world

import (
	"fmt"
	"maps"
	"slices"

	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/internal/worldpack"
	"github.com/evenstep/evenstep/sim/grid"
)

const (
	// maxChanged bounds the cells that differ from the map, since a welcome lists them all.
	maxChanged = 16 << 10
	// mapPiece fits the smallest sensible Limits.MessageBytes.
	mapPiece = 32 << 10
)

// Map returns the world's cells as they are now, or nil if it has a Navigator.
// Only read it, and only until the next SetBlocked.
func (w *World[S]) Map() *grid.Map { return w.terrain.Map }

// Clear reports whether one can walk, or see, straight from a to b.
func (w *World[S]) Clear(a, b Point) bool {
	return motion.Clear(w.nav, motion.Round(a), motion.Round(b))
}

// SetBlocked closes or opens cells, as of a door, for the server and all
// clients. Paths end before a cell that closes, and whoever stands in it is put
// beside it. At most 16,384 cells may differ from the map at one time. After an
// error nothing has changed.
func (w *World[S]) SetBlocked(blocked bool, cells ...grid.Cell) error {
	m, base := w.terrain.Map, w.kind.base
	if m == nil {
		return fmt.Errorf("world: %q has a Navigator, not a Map; change that and call Obstructed", w.kind.name)
	}
	news, differing := make(map[grid.Cell]bool), len(w.changed)
	for _, c := range cells {
		if !m.Contains(c) {
			return fmt.Errorf("world: the cell %v is off the map", c)
		}
		if _, repeated := news[c]; repeated || m.Open(c) != blocked {
			continue
		}
		if news[c] = blocked; base.Open(c) == blocked {
			differing++
		} else {
			differing--
		}
	}
	if differing > maxChanged {
		return fmt.Errorf("world: %d cells would differ from the map; the most is %d", differing, maxChanged)
	}
	if len(news) > 0 {
		w.change(news, blocked)
	}
	return nil
}

func (w *World[S]) change(news map[grid.Cell]bool, blocked bool) {
	if w.terrain.Map == w.kind.base {
		w.terrain.Map, w.changed = new(w.kind.base.Clone()), make(map[grid.Cell]bool)
	}
	low, high := Point{X: grid.MaxSide, Y: grid.MaxSide}, Point{}
	for c := range news {
		w.terrain.Map.SetBlocked(c, blocked)
		if w.changed[c] = blocked; w.kind.base.Open(c) != blocked {
			delete(w.changed, c)
		}
		x, y := float64(c.X), float64(c.Y)
		low, high = Point{X: min(low.X, x), Y: min(low.Y, y)}, Point{X: max(high.X, x+1), Y: max(high.Y, y+1)}
	}
	var told syspb.WorldCells
	told.Blocked, told.Opened = packCells(news)
	_ = w.room.Broadcast(&told) // it is no larger than a welcome, whose failure is logged
	if blocked {
		w.Obstructed(low, high)
	}
}

// Obstructed tells a world with a Navigator that this has new walls in the box
// from low to high. It does to paths what SetBlocked does; telling the clients'
// navigators is up to the game.
func (w *World[S]) Obstructed(low, high Point) { w.realm.Obstructed(low, high, w.now()) }

func packCells(cells map[grid.Cell]bool) (blocked, opened []uint32) {
	for c := range maps.Keys(cells) {
		if cells[c] {
			blocked = append(blocked, worldpack.PackCell(c))
		} else {
			opened = append(opened, worldpack.PackCell(c))
		}
	}
	slices.Sort(blocked)
	slices.Sort(opened)
	return blocked, opened
}

func (k *kind) mapPiece(offset uint32) *syspb.WorldMapRsp {
	rest := k.packed[min(uint64(offset), uint64(len(k.packed))):]
	return &syspb.WorldMapRsp{Piece: rest[:min(len(rest), mapPiece)]}
}

// middleOf returns the open ground nearest to the middle of a map.
func middleOf(m *grid.Map) (_ Point, found bool) {
	width, height := m.Size()
	middle := motion.Round(At(grid.Cell{X: width / 2, Y: height / 2}.Center()))
	spot, found := motion.Nearest(&grid.Terrain{Map: m}, middle, max(width, height))
	return spot.Point(), found
}
