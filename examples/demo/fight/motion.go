package fight

import (
	"slices"

	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/sim/physics"
)

// wallLayer is above the teams, each of which is a layer.
const wallLayer physics.Layer = MonsterTeam + 1

var (
	fighterShape = physics.Circle(radius)
	wallShape    = physics.Box(fixed.One, fixed.One)
)

// move runs the physics. The world is filled afresh in each tick with the
// fighters and the walls beside them, so the state holds no bodies and a
// snapshot stays small however many walls there are.
func (a *Arena) move(t *tick, s *scratch) {
	s.world.Gravity.Z = -gravity
	s.bodies, s.walls = s.bodies[:0], s.walls[:0]
	for i := range a.Fighters {
		s.bodies = append(s.bodies, s.world.Add(a.body(&a.Fighters[i])))
	}
	for i := range a.Fighters {
		a.addWalls(s, grid.CellAt(a.Fighters[i].Spot()))
	}
	s.world.Step(&s.physics)
	for i := range a.Fighters {
		if f := &a.Fighters[i]; f.Present {
			a.follow(t, f, s.world.Body(s.bodies[i]))
		}
	}
	for _, id := range slices.Backward(s.bodies) {
		s.world.Remove(id)
	}
}

func (a *Arena) body(f *Fighter) physics.Body {
	team := physics.Layer(f.Team)
	b := physics.Body{
		Kind: physics.Character, Shape: fighterShape, Position: f.Position, Velocity: f.Velocity,
		Layer: team, Ignores: team.Set(),
	}
	switch {
	case !f.Present:
		b.Kind, b.Ignores = physics.Static, ^physics.Layers(0)
	case f.Position.Z > 0 || f.Action == Dodging || f.Action == Tumbling || f.Action == Down || f.Action == Out:
		b.Ignores = ^wallLayer.Set()
	case f.Free():
		b.Velocity = b.Velocity.Add(a.jostle(f).WithZ(0))
	}
	b.SetPace(f.clock.Scale())
	return b
}

// jostle eases f away from team-mates. Foes are solid, but solid friends would
// jam a corridor.
func (a *Arena) jostle(f *Fighter) (push fixed.Vec2) {
	const strength = 4 * cm
	for i := range a.Fighters {
		mate := &a.Fighters[i]
		if mate != f && mate.Team == f.Team && mate.Standing() && f.Spot().Near(mate.Spot(), 2*radius) {
			away := f.Spot().Sub(mate.Spot())
			away.Y += fixed.Num(int32(f.Index) - int32(mate.Index)) // two on one spot still part
			if away.Len() < 2*radius {
				push = push.Add(away.WithLen(strength))
			}
		}
	}
	return push.ClampLen(strength)
}

// addWalls adds the blocked cells around one. Nobody is fast enough to meet others.
func (a *Arena) addWalls(s *scratch, around grid.Cell) {
	for y := around.Y - 1; y <= around.Y+1; y++ {
		for x := around.X - 1; x <= around.X+1; x++ {
			if c := (grid.Cell{X: x, Y: y}); !a.ground.Open(c) && !slices.Contains(s.walls, c) {
				s.walls = append(s.walls, c)
				s.bodies = append(s.bodies, s.world.Add(physics.Body{Shape: wallShape, Position: c.Center().WithZ(0), Layer: wallLayer}))
			}
		}
	}
}

// follow takes f to where its body went.
func (a *Arena) follow(t *tick, f *Fighter, b *physics.Body) {
	if !a.ground.Open(grid.CellAt(b.Position.XY())) {
		return // a crowd has shoved it beyond the walls that were added
	}
	f.Position, f.Velocity = b.Position, b.Velocity
	if _, landed := b.Ground(); landed && f.Action == Tumbling {
		if f.Health > 0 {
			f.begin(Down)
		} else {
			f.begin(Out)
		}
		sim.Emit(t, Land{Fighter: f.Index})
	}
}
