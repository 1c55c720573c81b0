package realm

import (
	"cmp"
	"slices"

	"github.com/evenstep/evenstep/internal/motion"
)

// A candidate is an entity that a scan would add to a view.
type candidate struct {
	entity   *Entity
	distance float32 // squared
}

// A ring is a tier's radius squared: to come into it, and to stay.
type ring struct{ enter, stay float32 }

func (m *mark) squared(x, y float32) float32 { return (m.x-x)*(m.x-x) + (m.y-y)*(m.y-y) }

func (r *Realm) squared(a, b *Entity) float32 {
	return r.marks[a.slot].squared(r.marks[b.slot].x, r.marks[b.slot].y)
}

// tierAt returns the tier for a squared distance, or the number of tiers if it
// is out of view. An entity stays in its tier, or goes to the next, until it
// is clearly beyond it.
func (r *Realm) tierAt(distance float32, current uint8) uint8 {
	for i, ring := range r.rings {
		if distance <= ring.enter || uint8(i) >= current && distance <= ring.stay {
			return uint8(i)
		}
	}
	return uint8(len(r.rings))
}

// alert makes the viewers round an entity that has just appeared look in this tick.
func (r *Realm) alert(e *Entity) {
	at := &r.marks[e.slot]
	for bucket := range r.index.around(motion.Point{X: float64(at.x), Y: float64(at.y)}, r.Reach()) {
		for i := range bucket {
			if v := bucket[i].entity.Viewer; v != nil {
				v.alerted = true
			}
		}
	}
}

func (r *Realm) mayShow(v *Viewer, e *Entity) bool {
	return r.Visible == nil || e == v.entity || r.Visible(v.entity, e)
}

// scan brings the viewer's sights up to date with who is near.
func (r *Realm) scan(v *Viewer) {
	r.scans, v.alerted = max(r.scans+1, 1), false
	self, out, inView := v.entity, uint8(len(r.config.Tiers)), 0
	at, trusting := r.marks[self.slot], r.Visible == nil && v.served() && !v.unwatched
	v.unwatched = false
	for i := range v.glances {
		g := &v.glances[i]
		if m := &r.marks[g.slot]; trusting && g.tier != closely && r.tierAt(m.squared(at.x, at.y), g.tier) == g.tier {
			m.scan = r.scans
		} else if r.review(v, &v.sights[i], g); g.tier == closely {
			continue
		}
		inView++
	}
	if len(v.sights) == 0 {
		r.marks[self.slot].scan = r.scans
		v.add(sight{entity: self, touched: r.tick})
		inView++
	}

	within, found := r.rings[out-1].enter, r.candidates[:0]
	for bucket := range r.index.around(motion.Point{X: float64(at.x), Y: float64(at.y)}, r.config.Tiers[out-1].Radius) {
		for i := range bucket {
			it := &bucket[i]
			if distance := at.squared(it.x, it.y); distance <= within && r.marks[it.slot].scan != r.scans && r.mayShow(v, it.entity) {
				found = append(found, candidate{it.entity, distance})
			}
		}
	}
	if room := r.config.MaxVisible + 1 - inView; len(found) > room {
		found = r.makeRoom(v, found, room)
	}
	for _, c := range found {
		v.add(sight{entity: c.entity, tier: min(r.tierAt(c.distance, out), out-1), touched: r.tick})
		if r.Watches {
			r.Happenings = append(r.Happenings, Happening{Kind: Entered, Entity: self, Other: c.entity})
		}
	}
	clear(found)
	r.candidates = found
}

// review looks at whether an entity is still in view, and in which tier.
func (r *Realm) review(v *Viewer, s *sight, g *glance) {
	e, tiers := s.entity, r.config.Tiers
	if !e.removed { // or its slot may be another's
		r.marks[e.slot].scan = r.scans
	}
	switch tier := r.tierAt(r.squared(v.entity, e), s.tier); {
	case s.leaving: // its leave goes first, and a later scan may find it again
	case int(tier) == len(tiers) || e.removed || !r.mayShow(v, e):
		r.exit(v, s)
	case tier == s.tier:
		return
	default:
		if (tiers[tier].Period == 0) != (tiers[s.tier].Period == 0) {
			s.touched = r.tick
		}
		s.tier = tier
	}
	*g = glanceAt(s)
}

// makeRoom returns the nearest candidates that fit in a full view, from which
// it drops those that are clearly further.
func (r *Realm) makeRoom(v *Viewer, found []candidate, room int) []candidate {
	self := v.entity
	slices.SortFunc(found, func(a, b candidate) int { return cmp.Compare(a.distance, b.distance) })
	held := r.due[:0]
	for i := range v.sights {
		if s := &v.sights[i]; !s.leaving {
			held = append(held, s)
		}
	}
	slices.SortFunc(held, func(a, b *sight) int { return cmp.Compare(r.squared(self, b.entity), r.squared(self, a.entity)) })
	margin := float32((1 + r.config.Hysteresis) * (1 + r.config.Hysteresis))
	for _, s := range held {
		if room == len(found) || r.squared(self, s.entity) <= found[room].distance*margin+1 {
			break
		}
		r.exit(v, s)
		room++
	}
	r.due = held
	v.reglance()
	clear(found[room:])
	return found[:room]
}

// exit starts an entity's leave from a view.
func (r *Realm) exit(v *Viewer, s *sight) {
	if s.leaving {
		return
	}
	// An acknowledgement of an earlier update must not count for the leave.
	s.leaving, s.touched, s.flights, s.acked, s.sent, s.settled = true, r.tick, 0, 0, 0, s.last == 0
	s.rested = 0
	if r.Watches && s.entity != v.entity {
		r.Happenings = append(r.Happenings, Happening{Kind: Exited, Entity: v.entity, Other: s.entity})
	}
}

// blind ends a view.
func (r *Realm) blind(v *Viewer) {
	for i := range v.sights {
		r.exit(v, &v.sights[i])
	}
	v.sights, v.glances, v.ready = nil, nil, false
}
