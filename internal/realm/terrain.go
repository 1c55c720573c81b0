package realm

import (
	"slices"

	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/sim/grid"
)

// terrain is the realm's navigator, with where it has lately changed.
type terrain struct {
	grid.Navigator
	grace   int64
	changes []change // oldest first
}

type change struct {
	low, high motion.Spot
	at        int64
}

// maxChanges bounds the areas that are remembered. Beyond it two become one.
const maxChanges = 64

// JustChanged implements motion.Terrain.
func (t *terrain) JustChanged(a, b motion.Spot) bool {
	return slices.ContainsFunc(t.changes, func(c change) bool {
		return max(a.X, b.X) >= c.low.X && min(a.X, b.X) <= c.high.X && max(a.Y, b.Y) >= c.low.Y && min(a.Y, b.Y) <= c.high.Y
	})
}

func (t *terrain) forget(now int64) {
	t.changes = slices.DeleteFunc(t.changes, func(c change) bool { return now-c.at > t.grace })
}

// escapeReach is how far, in cells, a body is moved to get it out of a wall.
const escapeReach = 32

// Ground returns the open spot nearest to p, if there is one within reach.
func (r *Realm) Ground(p motion.Point) (_ motion.Spot, found bool) {
	return motion.Nearest(&r.terrain, motion.Round(p), escapeReach)
}

// Obstructed tells the realm that the navigator has new walls in the box from
// low to high. Paths end before them, and a body that is inside one is put out.
func (r *Realm) Obstructed(low, high motion.Point, now int64) {
	t, c := &r.terrain, change{motion.Round(low), motion.Round(high), now}
	if len(t.changes) == maxChanges {
		o := t.changes[0]
		c.low.X, c.low.Y, c.high.X, c.high.Y = min(c.low.X, o.low.X), min(c.low.Y, o.low.Y), max(c.high.X, o.high.X), max(c.high.Y, o.high.Y)
		t.changes = slices.Delete(t.changes, 0, 1)
	}
	t.changes = append(t.changes, c)
	for _, e := range r.entities {
		here := e.Pose(float64(now))
		if at := motion.Vec(here.Point); !t.Clear(at, at) {
			if out, found := r.Ground(here.Point); found {
				e.Begin(motion.Blocked, out, motion.FacingOf(here.Facing), max(e.Floor, now))
				r.moved(e, now)
			}
		} else if e.Obstruct(t, now) {
			r.moved(e, now)
		}
	}
}
