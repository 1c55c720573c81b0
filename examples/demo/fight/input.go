package fight

import "github.com/evenstep/evenstep/sim/fixed"

// Input is what a player holds.
type Input struct {
	// Stick is 0 for none, or from 1 to Directions: 1 is right, 9 down, 17 left
	// and 25 up. Anything else counts as none.
	Stick   uint8
	Buttons uint8
}

// Directions is how many ways the stick can point.
const Directions = 32

// The bits of Input.Buttons.
const (
	HoldRun uint8 = 1 << iota
	HoldGuard
)

// The kinds of command. None takes Args.
const (
	DoNothing  uint16 = iota
	DoAttack          // the next blow of the combo, or the air follow-up
	DoLauncher        // knocks a foe into the air
	DoThrow           // also escapes from a throw
	DoDodge
	DoUltimate // needs FullCharge
	DoPotion
)

const notch = fixed.Turn / Directions

// StickToward returns the Stick nearest to a direction, and 0 for no direction.
func StickToward(way fixed.Vec2) uint8 {
	if way == (fixed.Vec2{}) {
		return 0
	}
	return 1 + uint8((way.Angle()+fixed.Turn+notch/2)/notch%Directions)
}

// Heading returns where the stick points, if it does.
func (in Input) Heading() (heading fixed.Angle, pushed bool) {
	if in.Stick == 0 || in.Stick > Directions {
		return 0, false
	}
	return (fixed.Angle(in.Stick-1) * notch).Wrap(), true
}
