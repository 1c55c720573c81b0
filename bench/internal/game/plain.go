package game

import (
	"math"
	"math/rand/v2"

	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/world"
)

// cellsEach puts a little over 50 others in the default view of each of 2,000 players.
const cellsEach = 142

// Plain returns a square map with room for so many players, and a block of 2 to
// 5 cells a side in every square of 16, so that paths have corners.
func Plain(players int) *grid.Map {
	side := int32(math.Sqrt(float64(players * cellsEach)))
	m, err := grid.New(side, side)
	if err != nil {
		panic(err) // over 100,000 players
	}
	random := rand.New(rand.NewPCG(1, 1))
	for top := int32(0); top+16 <= side; top += 16 {
		for left := int32(0); left+16 <= side; left += 16 {
			x, y, width, height := left+1+random.Int32N(10), top+1+random.Int32N(10), 2+random.Int32N(4), 2+random.Int32N(4)
			for i := range width * height {
				m.SetBlocked(grid.Cell{X: x + i%width, Y: y + i/width}, true)
			}
		}
	}
	return &m
}

// Anywhere returns a random point of a map, which may be in a block.
func Anywhere(m *grid.Map, random *rand.Rand) world.Point {
	width, height := m.Size()
	return world.Point{X: random.Float64() * float64(width), Y: random.Float64() * float64(height)}
}
