package fight

import (
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/fixed"
)

// grab starts the throws among the tick's blows. It runs after the others have
// landed, so a blow beats a grab, as a grab beats a guard.
func (a *Arena) grab(t *tick, blows []blow) {
	for _, b := range blows {
		f, foe := &a.Fighters[b.attacker], &a.Fighters[b.target]
		if b.action != Grabbing || f.Action != Grabbing || foe.safe() ||
			foe.Position.Z > 0 || foe.Action == Tumbling || foe.Action == Hurt {
			continue
		}
		if foe.Action == Grabbing && foe.struck&(1<<f.Index) != 0 {
			separate(t, f, foe) // each has grabbed the other
			continue
		}
		f.begin(Throwing)
		foe.begin(Held)
		f.partner, foe.partner = foe.Index, f.Index
		f.Velocity, foe.Velocity = fixed.Vec3{}, fixed.Vec3{}
		foe.Facing = b.way.Neg().Angle()
		foe.wishFor = 0 // an escape answers the grab; an earlier press does not count
		sim.Emit(t, Grab{Attacker: f.Index, Target: foe.Index})
	}
}

// holds reports whether f still has foe in its grip. Either may have left.
func (f *Fighter) holds(foe *Fighter) bool {
	return f.Present && foe.Present && f.Action == Throwing && foe.Action == Held &&
		f.partner == foe.Index && foe.partner == f.Index
}

func (a *Arena) tryEscape(t *tick, f *Fighter) bool {
	holder := &a.Fighters[f.partner]
	if f.wish != DoThrow || f.move.Frame()+1 >= EscapeFrames || !holder.holds(f) {
		return false
	}
	separate(t, holder, f)
	return true
}

func separate(t *tick, holder, held *Fighter) {
	push := holder.Facing.Dir().Scale(22 * cm)
	holder.begin(Hurt)
	held.begin(Hurt)
	holder.glide(push.Neg())
	held.glide(push)
	sim.Emit(t, Escape{Attacker: holder.Index, Target: held.Index})
}

// appendHurl ends a throw on its frame, in the direction of the stick.
func (a *Arena) appendHurl(blows []blow, f *Fighter) []blow {
	if !f.move.Reached(f.rule().Strike) || !f.holds(&a.Fighters[f.partner]) {
		return blows
	}
	if heading, pushed := f.held.Heading(); pushed {
		f.Facing = heading
	}
	return append(blows, blow{f.Index, f.partner, Throwing, f.Facing.Dir()})
}
