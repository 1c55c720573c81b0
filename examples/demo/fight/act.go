package fight

import (
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/fixed"
)

// command takes a press. A potion works at once, beside any move; the rest wait
// in a short buffer, so a press a little early still counts.
func (a *Arena) command(t *tick, f *Fighter, kind uint16) {
	if !f.Standing() || a.Phase != Fighting {
		return
	}
	switch kind {
	case DoAttack, DoLauncher, DoThrow, DoDodge, DoUltimate:
		f.wish, f.wishFor = kind, bufferFrames
	case DoPotion:
		if f.Potions > 0 && f.thirst == 0 && f.Health < f.MaxHealth {
			f.Potions--
			f.thirst, f.Health = potionFrames, min(f.Health+potionHealth, f.MaxHealth)
			sim.Emit(t, Heal{Fighter: f.Index})
		}
	}
}

// act plays one frame of f, if its clock yields one in this tick.
func (a *Arena) act(t *tick, f *Fighter) {
	if !f.Present || f.clock.Step() == 0 {
		return
	}
	if f.wishFor > 0 && a.Phase == Fighting && a.grant(t, f) {
		f.wishFor = 0
	}
	f.wishFor, f.thirst, f.rest = countDown(f.wishFor), countDown(f.thirst), countDown(f.rest)

	f.move.Advance(1)
	switch {
	case !f.move.Playing():
		f.begin(f.rule().Then)
	case f.Action == Out && a.Sparring && f.move.Reached(outFrames):
		f.Health, f.Potions = f.MaxHealth, rules.Breeds[f.Kind].Potions
		f.begin(Rising)
		sim.Emit(t, Spawn{Fighter: f.Index})
	}
	if f.Free() {
		a.walk(f)
	} else {
		f.coast()
	}
}

func countDown(frames uint8) uint8 { return max(frames, 1) - 1 }

func (f *Fighter) begin(action Action) {
	f.Action, f.struck = action, 0
	if frames := f.rule().Frames; frames > 0 {
		f.move.Play(frames)
	} else {
		f.move.Play(always)
	}
	if f.Free() {
		f.Combo = 0
	}
}

// grant starts the move that f has asked for, if it may now.
func (a *Arena) grant(t *tick, f *Fighter) bool {
	if f.Action == Held {
		return a.tryEscape(t, f)
	}
	action, allowed := f.wished()
	if !allowed {
		return false
	}
	heading, pushed := f.held.Heading()
	if pushed {
		f.Facing = heading
	}
	f.begin(action)
	switch action {
	case Dodging:
		sim.Emit(t, Dodge{Fighter: f.Index})
		return true
	case AirSmash:
		f.Velocity.Z = rules.Moves[Launcher].Lift
	case Ultimate:
		f.Charge = 0
	}
	a.aim(f, pushed)
	sim.Emit(t, Swing{Fighter: f.Index, Action: action})
	return true
}

// wished returns the action that the buffered command means at this moment.
func (f *Fighter) wished() (action Action, allowed bool) {
	m := f.rule()
	cancels := m.Cancel > 0 && f.move.Within(m.Cancel, m.Frames)
	if f.Action == Launcher && f.struck == 0 {
		cancels = false // a missed launcher is the foe's chance
	}
	allowed = f.Free() || cancels
	switch f.wish {
	case DoLauncher:
		return Launcher, allowed && f.Action != Launcher
	case DoThrow:
		return Grabbing, f.Free()
	case DoDodge:
		return Dodging, allowed
	case DoUltimate:
		return Ultimate, allowed && f.Charge >= FullCharge
	}
	if cancels {
		return m.Chain, true
	}
	return rules.Breeds[f.Kind].Attack, allowed
}

// aim turns f to the nearest foe in range: one near where the stick points, or
// any if it is not pushed. A keyboard has only eight directions.
func (a *Arena) aim(f *Fighter, pushed bool) {
	nearest, facing := aimRange, f.Facing
	for i := range a.Fighters {
		foe := &a.Fighters[i]
		if !f.opposes(foe) {
			continue
		}
		to := foe.Spot().Sub(f.Spot())
		if d := to.Len(); d < nearest && (!pushed || facing.To(to.Angle()).Abs() <= aimArc) && a.Clear(f.Spot(), foe.Spot()) {
			nearest, f.Facing = d, to.Angle()
		}
	}
}

// walk moves a free fighter by what it holds.
func (a *Arena) walk(f *Fighter) {
	breed := &rules.Breeds[f.Kind]
	heading, pushed := f.held.Heading()
	if pushed {
		f.Facing = heading
	}
	action, speed := Idle, fixed.Num(0)
	switch {
	case a.Phase != Fighting:
		if a.Winner == int8(f.Team) {
			action = Cheering
		}
	case f.held.Buttons&HoldGuard != 0:
		action = Guarding
		a.aim(f, pushed)
	case pushed && f.held.Buttons&HoldRun != 0:
		action, speed = Running, breed.Run
	case pushed:
		action, speed = Walking, breed.Walk
	}
	if action != f.Action {
		f.begin(action)
	}
	const grip = 8 * cm // full speed or a stop within three frames
	f.glide(f.Velocity.XY().MoveToward(f.Facing.Dir().Scale(speed), grip))
}

// coast moves a fighter who is in a move: by its dash, or by what is left of a push.
func (f *Fighter) coast() {
	switch m := f.rule(); {
	case m.Dash > 0 && f.move.Within(m.DashFrom, m.DashTo):
		f.glide(f.Facing.Dir().Scale(m.Dash))
	case f.Action == AirSmash && f.move.Reached(m.Strike+m.Active):
		f.Velocity = fixed.Vec3{Z: m.Lift}
	case f.Action != Tumbling:
		f.glide(f.Velocity.XY().MoveToward(fixed.Vec2{}, friction))
	}
}

// glide sets f's velocity along the ground.
func (f *Fighter) glide(v fixed.Vec2) { f.Velocity = v.WithZ(f.Velocity.Z) }
