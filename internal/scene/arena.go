// Package scene is a small fight that uses every part of the simulation kit.
// Its hash is pinned, and .ci/check-sim compares it across machines. Like a game,
// it imports only the kit.
package scene

import (
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/sim/physics"
)

const one = fixed.One

const (
	scenery physics.Layer = iota
	actors
	bolts
)

// Arena is the state.
type Arena struct {
	Rand     sim.Rand
	World    physics.World
	Map      grid.Map
	Fighters []Fighter
	Hounds   [3]Hound
	Bolts    sim.Pool[Bolt]
	Wounds   sim.Map[physics.ID, fixed.Num] // fading damage, by victim
	Doors    [3]physics.ID                  // 0 while open
	Schedule sim.Timers[Chore]
	Lift     physics.ID
	Paddle   physics.ID
	Spring   physics.ID
	Camera   fixed.Transform3
	Caption  []byte
}

// Chore is what a timer does: it toggles a door, or else ends a bolt.
type Chore struct {
	Door int32
	Bolt sim.Handle
}

// Event tells a renderer what happened.
type Event struct {
	Kind uint8
	Who  physics.ID
	At   fixed.Vec3
}

// The kinds of Event.
const (
	Slashed uint8 = iota
	Shot
	Died
	Cancelled
	Sprung
	Crashed
	DoorMoved
	Rerouted
	eventKinds
)

type scratch struct {
	physics physics.Scratch
	finder  grid.Finder
	terrain grid.Terrain
	cells   []grid.Cell
	found   []physics.ID
}

// step is one tick in progress.
type step struct {
	*Arena
	*assets
	*scratch
	tick *sim.Tick[Input]
}

// NewGame returns the scene's definition.
func NewGame() (sim.Game[Arena, Input], error) {
	loaded, err := loadAssets()
	return sim.Game[Arena, Input]{
		Name:       "scene",
		Start:      (*Arena).start,
		Step:       (*Arena).step,
		Assets:     loaded,
		NewScratch: func() any { return new(scratch) },
		Events:     []any{Event{}},
	}, err
}

func (a *Arena) start(setup sim.Setup) {
	as := setup.Assets.(*assets)
	a.Rand, a.Map = sim.NewRand(setup.Seed), as.Map.Clone()
	a.World.Gravity.Z = as.Gravity
	for _, wall := range as.Walls {
		a.World.Add(wall)
	}
	a.Lift = a.World.Add(physics.Body{Kind: physics.Kinematic, Shape: physics.Box(3*one, 3*one).WithHeight(one / 4), Position: centre(grid.Cell{X: 18, Y: 3})})
	a.Paddle = a.World.Add(physics.Body{Kind: physics.Kinematic, Shape: as.Paddle, Position: centre(grid.Cell{X: 18, Y: 11})})
	a.Spring = a.World.Add(physics.Body{Trigger: true, Ignores: bolts.Set(), Shape: physics.Circle(one).WithHeight(one / 8), Position: centre(grid.Cell{X: 5, Y: 8})})
	for door := range int32(len(a.Doors)) {
		a.Schedule.Every(70+45*door, Chore{Door: door})
	}
	for i := range 9 {
		a.World.Add(physics.Body{
			Kind: physics.Dynamic, Layer: actors, Shape: as.Crates[i%len(as.Crates)], Position: a.dropPoint(),
			Mass: sim.Between(&a.Rand, one/4, 3*one), Bounce: sim.Between(&a.Rand, 0, one), Friction: sim.Between(&a.Rand, 0, one/2),
		})
	}
	actor := func() physics.ID {
		return a.World.Add(physics.Body{Kind: physics.Character, Layer: actors, Shape: as.Actor, Position: a.dropPoint()})
	}
	a.Fighters = make([]Fighter, setup.Players)
	for i := range a.Fighters {
		a.Fighters[i].Body = actor()
		a.Fighters[i].Health.Set(as.Health)
	}
	for i := range a.Hounds {
		a.Hounds[i].Body = actor()
	}
}

func (a *Arena) dropPoint() fixed.Vec3 {
	for {
		if c := (grid.Cell{X: a.Rand.Below(width), Y: a.Rand.Below(height)}); a.Map.Open(c) {
			return centre(c).Add(fixed.Vec3{Z: sim.Between(&a.Rand, one, 4*one)})
		}
	}
}

func (a *Arena) step(t *sim.Tick[Input]) {
	s := step{a, t.Assets.(*assets), t.Scratch.(*scratch), t}
	s.runMachinery()
	for i := range int32(len(a.Fighters)) {
		s.fight(i)
	}
	for i := range a.Hounds {
		s.hunt(&a.Hounds[i])
	}
	a.World.Step(&s.physics)
	s.react()
	s.film()
}

func (s step) emit(kind uint8, who physics.ID) {
	e := Event{Kind: kind, Who: who}
	if b := s.World.Body(who); b != nil {
		e.At = b.Position
	}
	sim.Emit(s.tick, e)
}

func (s step) runMachinery() {
	phase := fixed.Turn / 400 * fixed.Angle(s.tick.Number)
	s.World.Body(s.Lift).Velocity = fixed.Vec3{X: phase.Cos() / 60, Z: phase.Sin() / 100}
	s.World.Body(s.Arena.Paddle).Shape = s.assets.Paddle.Rotated(phase)

	s.Schedule.Advance(1)
	for _, chore := range s.Schedule.Due() {
		if chore.Bolt != (sim.Handle{}) {
			s.endBolt(chore.Bolt)
			continue
		}
		door, cell := &s.Doors[chore.Door], s.Doorways[chore.Door]
		if s.World.Remove(*door) {
			*door = 0
		} else {
			*door = s.World.Add(physics.Body{Shape: physics.Box(one, one), Position: centre(cell)})
		}
		s.Arena.Map.SetBlocked(cell, *door != 0)
		s.emit(DoorMoved, *door)
	}
}

func (s step) react() {
	for _, c := range s.World.Contacts() {
		if c.Other != 0 && c.Impulse > one/4 {
			s.emit(Crashed, c.Mover)
		}
	}
	for _, c := range s.World.Crossings() {
		if b := s.World.Body(c.Body); c.Entered && b != nil && c.Trigger == s.Spring {
			b.Velocity.Z = s.Jump * 3 / 2
			s.emit(Sprung, c.Body)
		}
		for handle, bolt := range s.Bolts.All() {
			if c.Entered && c.Trigger == bolt.Body && c.Body != bolt.Owner {
				s.hurt(Shot, c.Body, s.World.Body(bolt.Body).Velocity.Scale(one/8))
				s.Schedule.Cancel(bolt.Expiry)
				s.endBolt(handle)
			}
		}
	}
	for victim, wound := range s.Wounds.All() {
		if wound = wound.Mul((-one / 30).Exp()); wound < one {
			s.Wounds.Delete(victim)
		} else {
			s.Wounds.Set(victim, wound)
		}
	}
}

// film keeps a camera in the state only to put the 3D arithmetic and printing
// into the hash.
func (s step) film() {
	if len(s.Fighters) == 0 {
		return
	}
	f := &s.Fighters[0]
	at := s.World.Body(f.Body).Position
	local := s.Camera.Unapply(at)
	wanted := fixed.Transform3{
		Pos:   at.Add(fixed.Euler(0, fixed.Asin(local.Normalize().Z), f.Facing).Rotate(fixed.Vec3{X: -6 * one})),
		Rot:   fixed.FromTo(fixed.Vec3{X: one}, at.Sub(s.Camera.Pos)),
		Scale: (2*one + local.Len()).Log(),
	}
	s.Camera = s.Camera.Lerp(wanted, one/10)
	s.Caption, _ = f.Health.Get().AppendText(s.Caption[:0]) // it never fails
}

func centre(c grid.Cell) fixed.Vec3 { return raised(c.Center(), 0) }

func raised(v fixed.Vec2, z fixed.Num) fixed.Vec3 { return fixed.Vec3{X: v.X, Y: v.Y, Z: z} }
