package physics

import (
	"iter"
	"slices"

	"github.com/evenstep/evenstep/sim/fixed"
)

// MaxBodies is the most bodies that a world holds.
const MaxBodies = 1 << 16

// World holds bodies and what the last step did with them. The zero World is
// empty and has no gravity.
type World struct {
	// Gravity is added at each step to the velocity of Dynamic and Character
	// bodies.
	Gravity fixed.Vec3
	// Floor is the Z of an endless plane on which those bodies land. For pits,
	// set it low and lay the ground as bodies.
	Floor fixed.Num

	bodies    []entry // in order of ID
	lastID    ID
	contacts  []Contact
	touches   []touch // in the order of touch.compare
	crossings []Crossing
}

type entry struct {
	id ID
	Body
}

// Add puts a copy of b in the world. It returns 0 if the world is full.
func (w *World) Add(b Body) ID {
	if len(w.bodies) >= MaxBodies {
		return 0
	}
	w.lastID++
	w.bodies = append(w.bodies, entry{w.lastID, b})
	return w.lastID
}

// Remove takes a body away, and reports whether it was there. The next step
// reports that it left its triggers.
func (w *World) Remove(id ID) bool {
	i, found := w.index(id)
	if found {
		w.bodies = slices.Delete(w.bodies, i, i+1)
	}
	return found
}

// Body returns a body, or nil if it is not there. The pointer is valid until
// the next Add, Remove or rollback.
func (w *World) Body(id ID) *Body {
	if i, found := w.index(id); found {
		return &w.bodies[i].Body
	}
	return nil
}

// Len returns the number of bodies.
func (w *World) Len() int { return len(w.bodies) }

// All yields the bodies in order of ID. The loop may add and remove bodies, and
// does not visit those that it adds.
func (w *World) All() iter.Seq2[ID, *Body] {
	return func(yield func(ID, *Body) bool) {
		last := w.lastID
		for i := 0; i < len(w.bodies) && w.bodies[i].id <= last; i++ {
			id := w.bodies[i].id
			if !yield(id, &w.bodies[i].Body) {
				return
			}
			if i >= len(w.bodies) || w.bodies[i].id != id {
				next, _ := w.index(id + 1)
				i = next - 1
			}
		}
	}
}

// index searches by hand because the library's search would copy each body
// that it looks at.
func (w *World) index(id ID) (int, bool) {
	lo, hi := 0, len(w.bodies)
	for lo < hi {
		if mid := (lo + hi) / 2; w.bodies[mid].id < id {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return lo, lo < len(w.bodies) && w.bodies[lo].id == id
}
