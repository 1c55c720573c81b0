// Package bot makes inputs for the demo's fight: by playing it, or from a
// recording of people. It stays out of the WebAssembly module, and of Evenstep
// imports only the fight and the simulation kit.
package bot

import (
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/fixed"
)

const (
	punchRange = 14 * fixed.One / 10
	grabRange  = 12 * fixed.One / 10
	blastRange = 5 * fixed.One / 2
	runBeyond  = 4 * fixed.One
)

// A Brain plays one fighter. The same seed and states give the same play.
type Brain struct {
	rand  sim.Rand
	guide fight.Guide
	pause int32 // ticks until it presses again, as a hand needs
	guard int32 // ticks for which it keeps guarding
}

// New returns a brain.
func New(seed uint64) *Brain { return &Brain{rand: sim.NewRand(seed)} }

// Play is called once a tick with the newest state, which it only reads. It
// returns what the player holds, and a kind of command or fight.DoNothing.
func (b *Brain) Play(a *fight.Arena, player int) (held fight.Input, command uint16) {
	if player < 0 || player >= int(a.Players) || a.Phase != fight.Fighting {
		return held, fight.DoNothing
	}
	me := &a.Fighters[player]
	foe := a.NearestFoe(me)
	if !me.Standing() || foe == nil {
		return held, fight.DoNothing
	}
	b.pause, b.guard = max(b.pause-1, 0), max(b.guard-1, 0)
	if b.guard > 0 {
		return fight.Input{Buttons: fight.HoldGuard}, fight.DoNothing
	}
	distance := me.Spot().Dist(foe.Spot())
	sees := a.Clear(me.Spot(), foe.Spot())
	if distance > grabRange || !sees {
		held.Stick = b.guide.Stick(a, me.Spot(), foe.Spot())
	}
	if distance > runBeyond {
		held.Buttons = fight.HoldRun
	}
	if b.pause > 0 {
		return held, fight.DoNothing
	}
	if threat := b.threat(a, me); threat != nil {
		held, command = b.defend(me, threat)
	} else if sees {
		command = b.choose(me, foe, distance)
	}
	if command != fight.DoNothing {
		b.pause = b.rand.Range(5, 9)
	}
	return held, command
}

// threat returns a foe whose attack is about to land on me, if the bot notices.
func (b *Brain) threat(a *fight.Arena, me *fight.Fighter) *fight.Fighter {
	for i := range a.Fighters {
		foe := &a.Fighters[i]
		until := int32(foe.StrikeFrame) - foe.Frame
		if me.Free() && foe.Standing() && foe.Team != me.Team && foe.Reach > 0 && until > 0 && until <= 6 &&
			me.Spot().Dist(foe.Spot()) < foe.Reach+fixed.One && b.rand.Chance(1, 4) {
			return foe
		}
	}
	return nil
}

func (b *Brain) defend(me, foe *fight.Fighter) (fight.Input, uint16) {
	if foe.Action != fight.Slam && foe.Action != fight.Ultimate && foe.Action != fight.Grabbing && b.rand.Chance(1, 2) {
		b.guard = 12
		return fight.Input{Buttons: fight.HoldGuard}, fight.DoNothing
	}
	aside := me.Spot().Sub(foe.Spot()).Rotate(fixed.Turn / 8)
	return fight.Input{Stick: fight.StickToward(aside)}, fight.DoDodge
}

func (b *Brain) choose(me, foe *fight.Fighter, distance fixed.Num) uint16 {
	switch {
	case me.Action == fight.Held && b.rand.Chance(1, 16):
		return fight.DoThrow
	case me.Potions > 0 && me.Health < me.MaxHealth*2/5 && b.rand.Chance(1, 10):
		return fight.DoPotion
	case me.Action == fight.Cross && b.rand.Chance(1, 3):
		return fight.DoLauncher
	case me.Action == fight.Jab || me.Action == fight.Cross || me.Action == fight.Launcher && foe.Action == fight.Tumbling:
		return fight.DoAttack
	case !me.Free() || foe.Invulnerable || foe.Action == fight.Tumbling || !b.rand.Chance(1, 3):
		return fight.DoNothing
	case me.Charge >= fight.FullCharge && distance < blastRange:
		return fight.DoUltimate
	case distance > punchRange:
		return fight.DoNothing
	case distance <= grabRange && (foe.Action == fight.Guarding || b.rand.Chance(1, 5)):
		return fight.DoThrow
	case b.rand.Chance(1, 6):
		return fight.DoLauncher
	}
	return fight.DoAttack
}
