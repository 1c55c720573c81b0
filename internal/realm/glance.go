package realm

// Every tick asks of every entity in every view whether it has news, and nearly
// always it has none. Marks and glances answer that from a few cache lines.

// A mark is what viewers keep reading of an entity. A realm has them by slot.
type mark struct {
	x, y float32
	news uint32 // rises with each change, also when the slot gets another entity
	scan uint32 // the last that found it in view already
}

// A glance is the gist of a sight. A viewer has them in the order of its sights.
type glance struct {
	slot uint32
	calm uint32 // the mark's news when the sight last had nothing to do yet, or 0
	wake uint32 // the tick from which its news is worth a packet, or 0 if it has none
	tier uint8  // or closely, if a scan must look at the sight itself
}

const closely = 0xFF

func glanceAt(s *sight) glance {
	if s.leaving {
		return glance{slot: s.entity.slot, tier: closely}
	}
	return glance{slot: s.entity.slot, tier: s.tier}
}

// reglance follows a change of many of the viewer's sights.
func (v *Viewer) reglance() {
	v.glances = v.glances[:0]
	for i := range v.sights {
		v.glances = append(v.glances, glanceAt(&v.sights[i]))
	}
}

func (v *Viewer) add(s sight) {
	v.sights, v.glances = append(v.sights, s), append(v.glances, glanceAt(&s))
}

// drop puts the last sight in the place of the one at i.
func (v *Viewer) drop(i int) {
	last := len(v.sights) - 1
	v.sights[i], v.glances[i] = v.sights[last], v.glances[last]
	v.sights[last] = sight{}
	v.sights, v.glances = v.sights[:last], v.glances[:last]
}

// stir makes e's viewers look at it.
func (r *Realm) stir(e *Entity) { r.marks[e.slot].news++ }

func (r *Realm) takeSlot() (slot uint32) {
	if n := len(r.freeSlots); n > 0 {
		slot, r.freeSlots = r.freeSlots[n-1], r.freeSlots[:n-1]
		return slot
	}
	r.marks = append(r.marks, mark{news: 1})
	return uint32(len(r.marks) - 1)
}
