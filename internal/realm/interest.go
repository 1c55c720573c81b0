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

func squared(a, b *Entity) float32 { return (a.x-b.x)*(a.x-b.x) + (a.y-b.y)*(a.y-b.y) }

// tierAt returns the tier for a squared distance, or the number of tiers if it
// is out of view. An entity stays in its tier, or goes to the next, until it
// is clearly beyond it.
func (r *Realm) tierAt(distance float32, current uint8) uint8 {
	for i, tier := range r.config.Tiers {
		radius := tier.Radius
		if uint8(i) >= current {
			radius *= 1 + r.config.Hysteresis
		}
		if float64(distance) <= radius*radius {
			return uint8(i)
		}
	}
	return uint8(len(r.config.Tiers))
}

func (r *Realm) mayShow(v *Viewer, e *Entity) bool {
	return r.Visible == nil || e == v.entity || r.Visible(v.entity, e)
}

// scan brings the viewer's sights up to date with who is near.
func (r *Realm) scan(v *Viewer) {
	r.scans++
	self, out, inView := v.entity, uint8(len(r.config.Tiers)), 0
	for i := range v.sights {
		s := &v.sights[i]
		e, current := s.entity, s.tier
		if e.scan = r.scans; s.leaving {
			current = out
		}
		switch tier := r.tierAt(squared(self, e), current); {
		case tier == out || e.removed || !r.mayShow(v, e):
			r.exit(v, s)
		case s.leaving:
			// Its leave goes first, and the next scan may find it again.
		default:
			if (r.config.Tiers[tier].Period == 0) != (r.config.Tiers[s.tier].Period == 0) {
				s.touched = r.tick
			}
			s.tier = tier
			inView++
		}
	}
	if self.scan != r.scans {
		self.scan, v.sights = r.scans, append(v.sights, sight{entity: self, touched: r.tick})
		inView++
	}

	radius := r.config.Tiers[out-1].Radius
	within, found := float32(radius*radius), r.candidates[:0]
	for bucket := range r.index.around(motion.Point{X: float64(self.x), Y: float64(self.y)}, radius) {
		for i := range bucket {
			it := &bucket[i]
			distance := (it.x-self.x)*(it.x-self.x) + (it.y-self.y)*(it.y-self.y)
			if distance <= within && it.entity.scan != r.scans && r.mayShow(v, it.entity) {
				found = append(found, candidate{it.entity, distance})
			}
		}
	}
	if room := r.config.MaxVisible + 1 - inView; len(found) > room {
		found = r.makeRoom(v, found, room)
	}
	for _, c := range found {
		v.sights = append(v.sights, sight{entity: c.entity, tier: min(r.tierAt(c.distance, out), out-1), touched: r.tick})
		if r.Watches {
			r.Happenings = append(r.Happenings, Happening{Kind: Entered, Entity: self, Other: c.entity})
		}
	}
	clear(found)
	r.candidates = found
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
	slices.SortFunc(held, func(a, b *sight) int { return cmp.Compare(squared(self, b.entity), squared(self, a.entity)) })
	margin := float32((1 + r.config.Hysteresis) * (1 + r.config.Hysteresis))
	for _, s := range held {
		if room == len(found) || squared(self, s.entity) <= found[room].distance*margin+1 {
			break
		}
		r.exit(v, s)
		room++
	}
	r.due = held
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
	if r.Watches && s.entity != v.entity {
		r.Happenings = append(r.Happenings, Happening{Kind: Exited, Entity: v.entity, Other: s.entity})
	}
}

// blind ends a view.
func (r *Realm) blind(v *Viewer) {
	for i := range v.sights {
		r.exit(v, &v.sights[i])
	}
	v.sights, v.ready = nil, false
}
