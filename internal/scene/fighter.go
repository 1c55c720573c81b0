package scene

import (
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/physics"
)

// Input is what a player holds.
type Input struct {
	X, Y int8
	Jump bool
}

// The kinds of command.
const (
	slash uint16 = iota
	shoot
)

// Fighter is a player's character.
type Fighter struct {
	Body   physics.ID
	Health sim.Masked[fixed.Num]
	Facing fixed.Angle
	Knock  fixed.Vec2
	Clock  sim.Clock
	Move   sim.Timeline
	Reload sim.Timer
}

// Bolt is a shot in flight.
type Bolt struct {
	Body, Owner physics.ID
	Expiry      sim.TimerID
}

func (s step) fight(player int32) {
	f, held := &s.Fighters[player], s.tick.Players[player].Held
	frames := f.Clock.Step()
	f.Move.Advance(frames)
	f.Reload.Advance(frames)

	b := s.World.Body(f.Body)
	stick := fixed.Vec2{X: fixed.Ratio(int64(held.X), 100), Y: fixed.Ratio(int64(held.Y), 100)}.ClampLen(one)
	f.Facing = f.Facing.MoveToward(stick.Angle(), fixed.Turn/40)
	f.Knock = f.Knock.Lerp(fixed.Vec2{}, f.Clock.Scale()/6)
	b.SetPace(f.Clock.Scale())
	b.Velocity = raised(stick.Scale(s.Run).Add(f.Knock), b.Velocity.Z)
	if _, standing := b.Ground(); standing && held.Jump {
		b.Velocity.Z = s.Jump
	}

	for cue := range f.Move.Cues(s.Slash) {
		if cue.Kind == lunge {
			f.Knock = f.Facing.Dir().Scale(one / 5)
		} else {
			s.strike(f)
		}
	}
	for command := range s.tick.CommandsOf(player) {
		switch {
		case command.Kind == shoot && !f.Reload.Running():
			s.shoot(f, fixed.Angle(command.Args[0]))
		case command.Kind == slash && f.Move.Within(cancelFrom, slashFrames-1):
			s.emit(Cancelled, f.Body)
			f.Move.Play(slashFrames)
		case command.Kind == slash && !f.Move.Playing():
			f.Move.Play(slashFrames)
		}
	}
}

func (s step) strike(f *Fighter) {
	at := s.World.Body(f.Body).Position
	hand := fixed.Transform2{Pos: at.XY(), Rot: f.Facing}.Apply(fixed.Vec2{X: one, Y: one / 4})
	s.found = s.World.Overlap(s.found[:0], s.Blade.Rotated(f.Facing), raised(hand, at.Z), physics.Filter{Skip: f.Body, Ignores: ^actors.Set()})
	sim.Shuffle(&s.Rand, s.found)
	for _, victim := range s.found {
		s.hurt(Slashed, victim, raised(f.Facing.Dir().Scale(sim.Between(&s.Rand, one/8, one/2)), s.Jump))
		f.Clock.Freeze(4)
	}
}

func (s step) shoot(f *Fighter, aim fixed.Angle) {
	from := s.World.Body(f.Body).Position.Add(fixed.Vec3{Z: one / 3})
	velocity := raised(aim.Dir().Scale(sim.Between(&s.Rand, one/4, 3*one)), 0)
	shape := physics.Circle(one / 8).WithHeight(one / 4)
	if _, blocked := s.World.Sweep(shape, from, velocity, physics.Filter{Ignores: ^scenery.Set()}); blocked {
		return
	}
	body := s.World.Add(physics.Body{Kind: physics.Kinematic, Trigger: true, Layer: bolts, Ignores: bolts.Set(), Shape: shape, Position: from, Velocity: velocity})
	handle := s.Bolts.Add(Bolt{Body: body, Owner: f.Body})
	s.Bolts.Get(handle).Expiry = s.Schedule.After(20, Chore{Bolt: handle})
	f.Reload.Start(12)
}

func (s step) endBolt(handle sim.Handle) {
	s.World.Remove(s.Bolts.Get(handle).Body)
	s.Bolts.Remove(handle)
}

func (s step) hurt(how uint8, victim physics.ID, knock fixed.Vec3) {
	b := s.World.Body(victim)
	if b == nil || b.Layer != actors {
		return
	}
	s.emit(how, victim)
	b.Velocity = b.Velocity.Add(knock)
	wound, _ := s.Wounds.Get(victim)
	damage := s.Damage + wound.Pow(fixed.Ratio(3, 4))
	s.Wounds.Set(victim, wound+damage)
	for i := range s.Fighters {
		f := &s.Fighters[i]
		if f.Body != victim {
			continue
		}
		f.Knock = knock.XY()
		f.Clock.SetSpeed(1, 3, 20)
		f.Move.Stop()
		if f.Health.Set(f.Health.Get() - damage); f.Health.Get() <= 0 {
			s.emit(Died, victim)
			f.Health.Set(s.Health)
			b.Position = s.dropPoint()
		}
	}
}
