package bot

import (
	"errors"
	"fmt"

	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/sim/fixed"
)

// A Sample is what one person did in one tick.
type Sample struct {
	Held fight.Input
	// Commands holds a kind for each button that went down. Two may be of one
	// exclusive group, as on a real keyboard.
	Commands []uint16
}

// The LMP format of Doom's demos.
const (
	headerSize   = 13
	presentAt    = 9 // a byte for each of four players
	recordSize   = 4 // forward, strafe, turn, buttons
	endMark      = 0x80
	turnStep     = fixed.Turn / 256
	walkingSpeed = 25

	fireButton    = 1 << 0
	useButton     = 1 << 1
	weaponButton  = 1 << 2 // with the weapon's number in the next three bits
	specialButton = 1 << 7 // pause or save, for which the other bits mean something else
)

var weaponCommands = [4]uint16{fight.DoLauncher, fight.DoThrow, fight.DoPotion, fight.DoUltimate}

// ReadLMP converts a recording in the LMP format into samples, by player and
// then by tick: one for each record, with nothing smoothed or dropped.
//
// Turning adds up to a heading, from which forward and strafe give the stick,
// and more than walking speed holds run. Pressing fire attacks, use dodges, and
// choosing a weapon gives the launcher, throw, potion or ultimate by its number.
func ReadLMP(data []byte) ([][]Sample, error) {
	if len(data) < headerSize {
		return nil, errors.New("bot: the recording is shorter than an LMP header")
	}
	var hands []hand
	for _, present := range data[presentAt:headerSize] {
		if present != 0 {
			hands = append(hands, hand{})
		}
	}
	if len(hands) == 0 {
		return nil, errors.New("bot: the recording's header lists no player")
	}
	samples := make([][]Sample, len(hands))
	for rest := data[headerSize:]; len(rest) == 0 || rest[0] != endMark; {
		if len(rest) < recordSize*len(hands) {
			return nil, fmt.Errorf("bot: the recording is cut short in tick %d", len(samples[0]))
		}
		for i := range hands {
			samples[i] = append(samples[i], hands[i].read(rest[:recordSize]))
			rest = rest[recordSize:]
		}
	}
	return samples, nil
}

// A hand is what carries over between one player's records.
type hand struct {
	heading fixed.Angle
	buttons byte
}

func (h *hand) read(record []byte) (s Sample) {
	forward, strafe := fixed.FromInt(int8(record[0])), fixed.FromInt(int8(record[1]))
	h.heading -= fixed.Angle(int8(record[2])) * turnStep // a recorded turn is to the left, and Y is down
	s.Held.Stick = fight.StickToward(fixed.Vec2{X: forward, Y: strafe}.Rotate(h.heading))
	if max(forward.Abs(), strafe.Abs()) > walkingSpeed*fixed.One {
		s.Held.Buttons = fight.HoldRun
	}

	buttons := record[3]
	if buttons&specialButton != 0 {
		return s
	}
	pressed := buttons &^ h.buttons
	h.buttons = buttons
	if pressed&fireButton != 0 {
		s.Commands = append(s.Commands, fight.DoAttack)
	}
	if pressed&useButton != 0 {
		s.Commands = append(s.Commands, fight.DoDodge)
	}
	if pressed&weaponButton != 0 {
		s.Commands = append(s.Commands, weaponCommands[buttons>>3&3])
	}
	return s
}
