package physics

import "github.com/evenstep/evenstep/sim/fixed"

// Filter chooses the bodies that a query sees. The zero Filter sees all but
// triggers.
type Filter struct {
	// Skip is a body to leave out, usually the one that asks.
	Skip     ID
	Ignores  Layers
	Triggers bool
}

func (f Filter) sees(e *entry) bool {
	return e.id != f.Skip && f.Ignores&e.Layer.Set() == 0 && (f.Triggers || !e.Trigger)
}

// Hit is where a ray or a swept shape first meets a body.
type Hit struct {
	Body ID
	// Fraction is the part of the way that was free, from 0 to 1.
	Fraction fixed.Num
	// Position is where the ray, or the shape's position, got to.
	Position fixed.Vec3
	// Normal has length 1 and points out of the body.
	Normal fixed.Vec3
}

// Overlap appends to dst the bodies that a shape at a position overlaps, in
// order of ID. Touching is not overlapping.
func (w *World) Overlap(dst []ID, shape Shape, at fixed.Vec3, f Filter) []ID {
	p := place(&shape, at)
	bounds := p.bounds()
	for i := range w.bodies {
		e := &w.bodies[i]
		if q := e.prism(); f.sees(e) && bounds.meets(q.bounds()) && overlaps(&p, &e.Body) {
			dst = append(dst, e.id)
		}
	}
	return dst
}

// Ray returns the first body on the line from from to from+by. See Sweep.
func (w *World) Ray(from, by fixed.Vec3, f Filter) (Hit, bool) {
	return w.Sweep(Shape{height: fixed.Epsilon}, from, by, f)
}

// Sweep returns the first body that a shape meets as it moves from from to
// from+by, and of two at once the lower ID. A body that it starts in is met at
// fraction 0, and the normal is the shortest way out. The floor is not a body.
func (w *World) Sweep(shape Shape, from, by fixed.Vec3, f Filter) (first Hit, found bool) {
	p, short := place(&shape, from), shortened(by)
	bounds := p.bounds().swept(short)
	for i := range w.bodies {
		e := &w.bodies[i]
		q := e.prism()
		if !f.sees(e) || !bounds.meets(q.bounds()) {
			continue
		}
		if hit, met := sweep(&p, &q, short); met && (!found || hit.fraction < first.Fraction) {
			first, found = Hit{e.id, hit.fraction, hit.at, hit.normal}, true
		}
	}
	if short != by {
		first.Fraction = first.Fraction.MulDiv(short.Len(), by.Len())
	}
	return first, found
}

func overlaps(p *prism, b *Body) bool {
	q := b.prism()
	gap, _ := separation(p, &q)
	return gap < 0
}
