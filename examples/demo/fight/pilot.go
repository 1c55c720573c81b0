package fight

import (
	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/grid"
)

// decide sets what f holds: its player's input, or else the autopilot's.
func (a *Arena) decide(t *tick, f *Fighter, guide *Guide) {
	if f.Kind == Hero {
		player := t.Players[f.Index]
		if f.held, f.Away = player.Held, player.Away; !f.Away {
			return
		}
	}
	f.held = Input{}
	if f.Standing() && a.Phase == Fighting {
		a.command(t, f, a.pilot(f, guide))
	}
}

// pilot plays monsters and absent players: it walks up to the nearest foe and
// attacks now and then.
func (a *Arena) pilot(f *Fighter, guide *Guide) (command uint16) {
	foe, breed := a.NearestFoe(f), &rules.Breeds[f.Kind]
	switch {
	case f.Action == Held && f.Kind == Ogre && f.move.Frame() >= EscapeFrames/2:
		return DoThrow
	case f.struck != 0 && f.rule().Chain != Idle:
		return DoAttack
	case foe == nil || !f.Free():
		return DoNothing
	}
	to := foe.Spot().Sub(f.Spot())
	if to.Len() > breed.Range || !a.Clear(f.Spot(), foe.Spot()) {
		f.held.Stick = guide.Stick(a, f.Spot(), foe.Spot())
		return DoNothing
	}
	f.Facing = to.Angle()
	if f.rest > 0 || foe.safe() {
		return DoNothing
	}
	f.rest = breed.Rest + uint8(f.rand.Below(TickRate/2))
	return DoAttack
}

// A Guide finds the way round walls. Its zero value is ready. What it remembers
// never changes an answer, so it belongs outside the state.
type Guide struct {
	finder grid.Finder
	path   []grid.Cell
}

// Stick returns the stick that leads from one point toward another, or 0 if
// there is no way.
func (g *Guide) Stick(a *Arena, from, to fixed.Vec2) uint8 {
	if a.fits(from, to) {
		return StickToward(to.Sub(from))
	}
	here := grid.CellAt(from)
	var found bool
	if g.path, found = g.finder.Path(g.path[:0], &a.ground, here, grid.CellAt(to)); !found {
		return 0
	}
	if len(g.path) == 1 {
		return StickToward(to.Sub(from))
	}
	// Keeping to the middles of cells keeps a body off the corners.
	turn := g.path[1]
	next := grid.Cell{X: here.X + min(max(turn.X-here.X, -1), 1), Y: here.Y + min(max(turn.Y-here.Y, -1), 1)}
	return StickToward(next.Center().Sub(from))
}

// fits reports whether a fighter can walk a line without brushing a wall.
func (a *Arena) fits(from, to fixed.Vec2) bool {
	way := to.Sub(from).WithLen(radius)
	side := fixed.Vec2{X: -way.Y, Y: way.X}
	return a.Clear(from.Add(side), to.Add(side)) && a.Clear(from.Sub(side), to.Sub(side))
}
