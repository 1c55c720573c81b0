package fight

import (
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/grid"
)

// A blow is an attack that has reached its target in this tick.
type blow struct {
	attacker, target uint8
	action           Action
	way              fixed.Vec2 // of length 1, in which it pushes
}

// strike finds all of the tick's blows before it lands any, so that two
// fighters who strike together both hit.
func (a *Arena) strike(t *tick, s *scratch) {
	if a.Phase != Fighting {
		return
	}
	s.blows = s.blows[:0]
	for i := range a.Fighters {
		switch f := &a.Fighters[i]; {
		case !f.Present || f.clock.Scale() == 0:
		case f.Action == Throwing:
			s.blows = a.appendHurl(s.blows, f)
		case f.rule().Active > 0 && f.move.Within(f.rule().Strike, f.rule().Strike+f.rule().Active-1):
			s.blows = a.appendBlows(s.blows, f)
			a.breakCrates(t, f)
		}
	}
	var last *blow
	for i, b := range s.blows {
		if b.action != Grabbing && a.land(t, b) {
			last = &s.blows[i]
		}
	}
	a.grab(t, s.blows)
	if last != nil {
		a.tryFinisher(t, *last)
	}
}

func (a *Arena) appendBlows(blows []blow, f *Fighter) []blow {
	for i := range a.Fighters {
		foe := &a.Fighters[i]
		if !f.opposes(foe) || foe.safe() || f.struck&(1<<i) != 0 || !f.reaches(foe.Spot()) ||
			(foe.Position.Z-f.Position.Z).Abs() > highReach || !a.Clear(f.Spot(), foe.Spot()) {
			continue
		}
		way := f.Facing.Dir()
		if f.rule().Round && foe.Spot() != f.Spot() {
			way = foe.Spot().Sub(f.Spot()).Normalize()
		}
		f.struck |= 1 << i
		blows = append(blows, blow{f.Index, foe.Index, f.Action, way})
	}
	return blows
}

// reaches reports whether f's attack covers a point: within 60° of ahead, or
// so near that the direction means little.
func (f *Fighter) reaches(p fixed.Vec2) bool {
	to := p.Sub(f.Spot())
	d := to.Len()
	return d <= f.rule().Reach && (f.rule().Round || d < radius || to.Dot(f.Facing.Dir()) >= d/2)
}

// land applies a blow, and reports whether it knocked its target out.
func (a *Arena) land(t *tick, b blow) (knockOut bool) {
	f, foe, m := &a.Fighters[b.attacker], &a.Fighters[b.target], &rules.Moves[b.action]
	if foe.Health <= 0 {
		return false // to another blow of this tick
	}
	damage := m.Damage
	guarded := foe.Action == Guarding && !m.Unguardable && foe.Facing.Dir().Dot(b.way) < 0
	if guarded {
		damage /= 4
	}
	taken := min(int16(damage), foe.Health)
	foe.Health -= taken
	f.Score.Damage += int32(taken)
	if !guarded && b.action != Ultimate {
		f.gain(hitCharge)
	}
	foe.gain(hurtCharge)
	f.clock.Freeze(m.Stop)
	foe.clock.Freeze(m.Stop)

	at := grid.CellAt(foe.Spot())
	sim.Emit(t, Hit{
		Attacker: f.Index, Target: foe.Index, Action: b.action,
		Damage: damage, Guarded: guarded, X: uint8(at.X), Y: uint8(at.Y),
	})
	switch {
	case foe.Health == 0:
		f.Score.KnockOuts++
		foe.reel(b.way, max(m.Push, 16*cm), max(m.Lift, 26*cm))
		sim.Emit(t, KnockOut{Attacker: f.Index, Target: foe.Index})
		return true
	case guarded:
		foe.glide(b.way.Scale(m.Push))
	case m.Lift != 0 || !foe.rule().Armored:
		foe.reel(b.way, m.Push, m.Lift)
	}
	if b.action == Launcher && !guarded {
		sim.Emit(t, Launch{Attacker: f.Index, Target: foe.Index})
	} else if b.action == Throwing {
		sim.Emit(t, Throw{Attacker: f.Index, Target: foe.Index})
	}
	return false
}

func (f *Fighter) gain(charge uint8) {
	if f.Kind == Hero {
		f.Charge = min(f.Charge+charge, FullCharge)
	}
}

// reel knocks f back, and off its feet if the blow lifts or f is in the air.
func (f *Fighter) reel(way fixed.Vec2, push, lift fixed.Num) {
	f.Combo++
	if lift == 0 && (f.Position.Z > 0 || f.Action == Tumbling || f.Combo >= comboLimit) {
		lift = 12 * cm
	}
	f.Velocity, f.Facing = way.Scale(push).WithZ(lift), way.Neg().Angle()
	if lift == 0 {
		f.begin(Hurt)
	} else {
		f.begin(Tumbling)
	}
}

func (a *Arena) breakCrates(t *tick, f *Fighter) {
	if f.rule().Damage == 0 {
		return
	}
	here, span := grid.CellAt(f.Spot()), f.rule().Reach.Ceil().Int()
	for y := here.Y - span; y <= here.Y+span; y++ {
		for x := here.X - span; x <= here.X+span; x++ {
			if c := (grid.Cell{X: x, Y: y}); a.tile(c) == Crate && f.reaches(c.Center()) {
				a.setTile(c, Floor)
				f.gain(hitCharge)
				sim.Emit(t, Break{X: uint8(x), Y: uint8(y)})
			}
		}
	}
}
