package fixed_test

import (
	"encoding/json"
	"fmt"

	"github.com/evenstep/evenstep/sim/fixed"
)

func Example() {
	speed := fixed.Ratio(15, 2) // Metres a second.
	tick := fixed.Ratio(1, 30)
	hunter, prey := fixed.Vec2{}, fixed.Vec2{X: 3 * fixed.One, Y: 4 * fixed.One}

	for range 10 {
		hunter = hunter.MoveToward(prey, speed.Mul(tick))
	}
	fmt.Println(hunter.Dist(prey).Decimal(3), prey.Sub(hunter).Angle().Degrees().Decimal(1))
	// Output: 2.500 53.1
}

func ExampleNum_UnmarshalJSON() {
	var skill struct {
		Reach fixed.Num
		Arc   fixed.Angle // Degrees in the table.
	}
	if err := json.Unmarshal([]byte(`{"Reach": 2.35, "Arc": 90}`), &skill); err != nil {
		fmt.Println(err)
	}
	fmt.Println(skill.Reach, skill.Reach == fixed.Ratio(235, 100), skill.Arc == fixed.QuarterTurn)
	// Output: 2.35 true true
}

func ExampleTransform2() {
	fighter := fixed.Transform2{Pos: fixed.Vec2{X: 10 * fixed.One}, Rot: fixed.QuarterTurn}
	swordTip := fixed.Vec2{X: 2 * fixed.One}
	fmt.Println(fighter.Apply(swordTip))
	// Output: {10 2}
}
