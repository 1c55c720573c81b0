package scene

import (
	"errors"

	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/sim/physics"
)

const width, height = 24, 16

// The cues of a slash.
const (
	lunge uint16 = iota
	strike
)

const slashFrames, cancelFrom = 24, 14

type assets struct {
	Gravity, Run, Jump, Health, Damage fixed.Num

	Map           grid.Map
	Walls         []physics.Body
	Doorways      [3]grid.Cell
	Actor, Paddle physics.Shape
	Blade         physics.Shape
	Crates        [4]physics.Shape
	Slash         []sim.Cue
}

func loadAssets() (*assets, error) {
	var errs []error
	decimal := func(text string) fixed.Num {
		n, err := fixed.Parse(text)
		errs = append(errs, err)
		return n
	}
	floor, mapErr := grid.New(width, height)
	wedge, wedgeErr := physics.Polygon(fixed.Vec2{X: one / 2}, fixed.Vec2{X: -one / 3, Y: one / 2}, fixed.Vec2{X: -one / 3, Y: -one / 3})
	rod := func(reach fixed.Num) physics.Shape {
		return physics.Capsule(fixed.Vec2{X: -reach}, fixed.Vec2{X: reach}, one/4).WithHeight(one)
	}
	a := &assets{
		Gravity: decimal("-0.0125"), Run: decimal("0.11"), Jump: decimal("0.23"),
		Health: decimal("45"), Damage: decimal("17.5"),

		Map:      floor,
		Doorways: [3]grid.Cell{{X: 12, Y: 3}, {X: 12, Y: 8}, {X: 12, Y: 12}},
		Actor:    physics.Circle(decimal("0.35")).WithHeight(decimal("1.7")),
		Paddle:   rod(2 * one),
		Blade:    rod(one),
		Crates: [4]physics.Shape{
			physics.Circle(one / 3).WithHeight(one / 2),
			physics.Box(one, one/2).WithHeight(one / 2).Rotated(fixed.Degrees(decimal("22.5"))),
			rod(one / 4),
			wedge.WithHeight(one),
		},
		Slash: []sim.Cue{{Frame: 3, Kind: lunge}, {Frame: 7, Kind: strike}, {Frame: 11, Kind: strike}},
	}
	// Each wall is its first cell and its size.
	for _, w := range [][4]int32{
		{0, 0, width, 1}, {0, height - 1, width, 1}, {0, 1, 1, height - 2}, {width - 1, 1, 1, height - 2},
		{12, 1, 1, 2}, {12, 4, 1, 4}, {12, 9, 1, 3}, {12, 13, 1, 2}, {4, 4, 4, 1}, {7, 11, 2, 2},
	} {
		for i := range w[2] * w[3] {
			a.Map.SetBlocked(grid.Cell{X: w[0] + i%w[2], Y: w[1] + i/w[2]}, true)
		}
		a.Walls = append(a.Walls, physics.Body{
			Shape:    physics.Box(fixed.FromInt(w[2]), fixed.FromInt(w[3])),
			Position: fixed.Vec3{X: fixed.FromInt(2*w[0]+w[2]) / 2, Y: fixed.FromInt(2*w[1]+w[3]) / 2},
		})
	}
	return a, errors.Join(append(errs, mapErr, wedgeErr)...)
}
