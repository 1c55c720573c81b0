package physics

import (
	"cmp"
	"slices"

	"github.com/evenstep/evenstep/sim/fixed"
)

// Crossing is a body entering or leaving a trigger.
type Crossing struct {
	// On leaving, either may have been removed.
	Trigger, Body ID
	Entered       bool
}

// Crossings returns who entered and left triggers in the last step, by the
// trigger's ID and then the body's. A body that passes right through in one
// step enters in it and leaves in the next. Two triggers each report the other.
// The slice is valid until the next step or rollback.
func (w *World) Crossings() []Crossing { return w.crossings }

// Inside reports whether a body has entered a trigger and not left it.
func (w *World) Inside(trigger, body ID) bool {
	_, found := slices.BinarySearchFunc(w.touches, touch{trigger, body}, touch.compare)
	return found
}

type touch struct{ trigger, body ID }

func (t touch) compare(o touch) int {
	return cmp.Or(cmp.Compare(t.trigger, o.trigger), cmp.Compare(t.body, o.body))
}

// notePassing notes the triggers that b enters on its way along by, and what
// enters b if it is one.
func (s stepper) notePassing(b *entry, by fixed.Vec3) {
	p := b.prism()
	s.near = s.tree.find(s.near, p.bounds().swept(by))
	for _, j := range s.near {
		other := &s.bodies[j]
		if !b.Trigger && !other.Trigger || !b.notices(&other.Body) {
			continue
		}
		q := other.prism()
		if _, met := sweep(&p, &q, by); met {
			s.noteEntry(b, other)
			s.noteEntry(other, b)
		}
	}
}

// noteEntry leaves a body that was inside to be judged by where it ends up.
func (s stepper) noteEntry(trigger, body *entry) {
	if trigger.Trigger && !s.Inside(trigger.id, body.id) {
		s.touching = append(s.touching, touch{trigger.id, body.id})
	}
}

func (s stepper) reportCrossings() {
	now := s.touching
	for i := range s.bodies {
		trigger := &s.bodies[i]
		if !trigger.Trigger {
			continue
		}
		p := trigger.prism()
		s.near = s.tree.find(s.near, p.bounds())
		for _, j := range s.near {
			if other := &s.bodies[j]; trigger.notices(&other.Body) && overlaps(&p, &other.Body) {
				now = append(now, touch{trigger.id, other.id})
			}
		}
	}
	slices.SortStableFunc(now, touch.compare)
	now = slices.Compact(now)
	s.touching = now

	s.crossings = s.crossings[:0]
	for was, is := s.touches, now; len(was) > 0 || len(is) > 0; {
		switch {
		case len(is) == 0 || len(was) > 0 && was[0].compare(is[0]) < 0:
			s.crossings = append(s.crossings, Crossing{was[0].trigger, was[0].body, false})
			was = was[1:]
		case len(was) == 0 || was[0] != is[0]:
			s.crossings = append(s.crossings, Crossing{is[0].trigger, is[0].body, true})
			is = is[1:]
		default:
			was, is = was[1:], is[1:]
		}
	}
	s.touches = append(s.touches[:0], now...)
}
