package scene

import (
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/sim/physics"
)

// Hound chases fighters through the doors.
type Hound struct {
	Body  physics.ID
	Path  []fixed.Vec2 // from the last point that it passed
	Think sim.Timer
}

func (s step) hunt(h *Hound) {
	b, floor := s.World.Body(h.Body), &s.Arena.Map
	at := b.Position.XY()
	s.terrain.Map = floor
	if !grid.Walkable(&s.terrain, h.Path) && len(h.Path) > 1 {
		h.Think.Stop()
		s.emit(Rerouted, h.Body)
	}
	if h.Think.Advance(1); !h.Think.Running() && len(s.Fighters) > 0 {
		h.Think.Start(s.Rand.Range(30, 90))
		prey := s.World.Body(s.Fighters[s.Rand.Below(int32(len(s.Fighters)))].Body).Position.XY()
		h.Path, _ = s.terrain.Route(h.Path[:0], at, prey)

		// Out of sight, it thinks for as long as the way is.
		if from, to := grid.CellAt(at), grid.CellAt(prey); !floor.Sees(from, to) {
			s.cells, _ = s.finder.Path(s.cells[:0], floor, from, to)
			h.Think.Start(30 + 4*grid.Length(floor.Smooth(s.cells)).Int())
		}
	}

	var way fixed.Vec2
	if len(h.Path) > 1 {
		if way = h.Path[1].Sub(at); way.Len() < one/4 {
			h.Path = append(h.Path[:0], h.Path[1:]...)
		}
	}
	b.Velocity = raised(way.ClampLen(s.Run), b.Velocity.Z)
	_, standing := b.Ground()
	if _, blocked := s.World.Ray(b.Position, raised(way.WithLen(one), 0), physics.Filter{Skip: h.Body}); blocked && standing {
		b.Velocity.Z = s.Jump
	}
}
