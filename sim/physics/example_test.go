package physics_test

import (
	"fmt"

	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/physics"
)

// A character dashes through a coin into a wall, and slides along it.
func Example() {
	var scratch physics.Scratch
	world := physics.World{Gravity: fixed.Vec3{Z: -fixed.Ratio(1, 50)}}
	world.Add(physics.Body{
		Shape:    physics.Box(fixed.One, 100*fixed.One),
		Position: fixed.Vec3{X: 5 * fixed.One},
	})
	coin := world.Add(physics.Body{
		Shape:    physics.Circle(fixed.Half),
		Position: fixed.Vec3{X: 2 * fixed.One},
		Trigger:  true,
	})
	hero := world.Add(physics.Body{
		Kind:  physics.Character,
		Shape: physics.Circle(fixed.Half).WithHeight(2 * fixed.One),
	})

	world.Body(hero).Velocity = fixed.Vec3{X: 100 * fixed.One, Y: 10 * fixed.One}
	world.Step(&scratch)

	at := world.Body(hero).Position
	fmt.Printf("%.2f %.2f, coin: %v\n", at.X.Float64(), at.Y.Float64(), world.Inside(coin, hero))
	// Output: 4.00 10.00, coin: true
}
