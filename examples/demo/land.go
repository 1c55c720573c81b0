package demo

import (
	"fmt"
	"slices"
	"strings"

	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/mapfile"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/world"
)

// maxGround keeps bots and monsters together on a vast map.
const maxGround = 16_000

// A Land is a map with a start and monsters' dens. It never changes.
type Land struct {
	cells  grid.Map
	ground []grid.Cell // what can be walked to from the start, the nearest first
	dens   []den

	// Only the Vale has these.
	gate      []grid.Cell
	letters   string
	landmarks []*pb.Landmark
}

// LoadLand reads any map that package mapfile does. Players start on an open
// object named "start", or else in the middle of the largest open area.
func LoadLand(path string) (*Land, error) {
	level, err := mapfile.Load(path, mapfile.Options{})
	if err != nil {
		return nil, err
	}
	var start grid.Cell
	if i := slices.IndexFunc(level.Spawns, func(s mapfile.Spawn) bool {
		return strings.EqualFold(s.Name, "start") && level.Grid.Open(s.Cell())
	}); i >= 0 {
		start = level.Spawns[i].Cell()
	} else if area := largestArea(&level.Grid); len(area) > 0 {
		start = heartOf(&level.Grid, area)
	} else {
		return nil, fmt.Errorf("%s: every cell is blocked, so there is nowhere to stand", path)
	}
	land := newLand(level.Grid, start)
	land.dens = scatterDens(land.ground)
	return land, nil
}

func newLand(cells grid.Map, start grid.Cell) *Land {
	seen := make(map[grid.Cell]bool)
	return &Land{cells: cells, ground: flood(nil, &cells, start, func(c grid.Cell) bool {
		if seen[c] || len(seen) == maxGround {
			return false
		}
		seen[c] = true
		return true
	})}
}

func largestArea(m *grid.Map) (largest []grid.Cell) {
	width, height := m.Size()
	left := m.Clone()
	claim := func(c grid.Cell) bool { left.SetBlocked(c, true); return true }
	var area []grid.Cell
	for i := range width * height {
		if c := (grid.Cell{X: i % width, Y: i / width}); left.Open(c) {
			if area = flood(area[:0], &left, c, claim); len(area) > len(largest) {
				largest, area = area, largest
			}
		}
	}
	return largest
}

// heartOf returns a cell of an area that is near its middle and has room about it.
func heartOf(m *grid.Map, area []grid.Cell) (heart grid.Cell) {
	const tries, room = 2000, 5
	var centre world.Point
	for _, c := range area {
		centre.X += middle(c).X / float64(len(area))
		centre.Y += middle(c).Y / float64(len(area))
	}
	var best float64
	for i := 0; i < len(area); i += len(area)/tries + 1 {
		score := float64(len(around(m, area[i], room))) - apart(middle(area[i]), centre)
		if i == 0 || score > best {
			heart, best = area[i], score
		}
	}
	return heart
}
