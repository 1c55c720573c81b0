package physics

import "github.com/evenstep/evenstep/sim/fixed"

// maxSlides is how many surfaces a body slides along in one step, and how many
// it is pushed out of. After that it stops for the tick.
const maxSlides = 4

// Scratch is the working memory of a step: the broad phase and its lists. The
// zero Scratch is ready, and a used one gives the same results.
type Scratch struct {
	tree     tree
	near     []int32
	touching []touch
}

// stepper is one step in progress. A body is known by its index.
type stepper struct {
	*World
	*Scratch
}

// Step advances the world by one tick. First the bodies that nothing blocks
// move, then the others, one at a time in order of ID. Each is swept against
// the rest where they then stand, so none passes through another at any speed.
//
// With a nil scratch it allocates its own.
func (w *World) Step(scratch *Scratch) {
	if scratch == nil {
		scratch = new(Scratch)
	}
	s := stepper{w, scratch}
	w.bodies = w.bodies[:min(len(w.bodies), MaxBodies)] // a decoded state may hold more
	w.contacts, scratch.touching = w.contacts[:0], scratch.touching[:0]
	for i := range w.bodies {
		b := &w.bodies[i]
		if b.falls() {
			b.Velocity = b.Velocity.Add(w.Gravity.Scale(b.Pace()))
		}
		b.Position, b.Velocity = inWorld(b.Position), shortened(b.Velocity)
	}
	s.tree.build(w.bodies)

	for i := range int32(len(w.bodies)) {
		if b := &w.bodies[i]; b.Kind == Kinematic || b.falls() && b.Trigger {
			s.put(i, inWorld(b.Position.Add(b.travel())))
		}
	}
	for i := range int32(len(w.bodies)) {
		if b := &w.bodies[i]; b.falls() && !b.Trigger {
			s.move(i)
		}
	}
	s.reportCrossings()
}

// move goes up before going sideways, and sideways before going down, which
// lets a jump clear a ledge that it only just reaches.
func (s stepper) move(i int32) {
	b := &s.bodies[i]
	ground, under := b.ground, s.Body(b.ground)
	// A frozen body does not press on its ground, but has not left it.
	if b.Pace() > 0 || ground != 0 && under == nil {
		b.grounded, b.ground, b.bounced = false, 0, false
	}
	if b.Position.Z < s.Floor {
		s.put(i, inWorld(lift(b.Position.XY(), s.Floor)))
	}
	if b.Kind == Character && under != nil && under.Kind == Kinematic {
		by := under.travel()
		s.advance(i, lift(by.XY(), min(by.Z, 0)))
	}
	done := s.pushOut(i)
	if b.Pace() == 0 {
		return
	}
	if b.Velocity.Z > 0 {
		s.climb(i, done.Z)
		s.slide(i, done.XY())
	} else {
		s.slide(i, done.XY())
		s.climb(i, done.Z)
	}
	if !b.grounded && under != nil && s.restsOnSkin(&b.Body, under) {
		b.grounded, b.ground = true, ground
	}
}

// restsOnSkin reports whether b is still on its ground in a side view, where a
// slow body takes several steps to fall through the skin and meet it again.
func (s stepper) restsOnSkin(b, under *Body) bool {
	if s.Gravity.XY() == (fixed.Vec2{}) || !b.blockedBy(under) {
		return false
	}
	p, q := b.prism(), under.prism()
	gap, normal := separation(&p, &q)
	return gap < 2*Skin && normal.Z == 0 && s.supports(normal) && b.Velocity.Dot(normal) <= 0
}

// pushOut frees a body from what it was put in, deepest first, and restores a
// worn skin. The push is swept too, so it never squeezes a body through a wall.
//
// It returns how much of the body's velocity a Kinematic body's push has already
// covered. Moving by that again would make it hop ahead of what pushes it.
func (s stepper) pushOut(i int32) (done fixed.Vec3) {
	b := &s.bodies[i]
	for range maxSlides {
		p := b.prism()
		deepest, way, from := Skin/2, fixed.Vec3{}, int32(-1)
		s.near = s.tree.find(s.near, p.bounds())
		for _, j := range s.near {
			if other := &s.bodies[j].Body; b.blockedBy(other) {
				q := other.prism()
				if gap, normal := separation(&p, &q); gap < deepest {
					deepest, way, from = gap, normal, j
				}
			}
		}
		if from < 0 {
			break
		}
		if way.Z == 0 {
			deepest -= Skin
		}
		s.collide(b, &s.bodies[from], way)
		if other, _ := s.advance(i, way.Scale(-deepest)); other != nil {
			break
		}
		if s.bodies[from].Kind == Kinematic {
			done = way.Scale(b.travel().Dot(way).Clamp(0, -deepest))
		}
	}
	return done
}

func (s stepper) slide(i int32, done fixed.Vec2) {
	b := &s.bodies[i]
	wanted := b.travel().XY().Sub(done)
	by, left := wanted, fixed.One
	for range maxSlides {
		other, hit := s.advance(i, lift(by, 0))
		if other == nil {
			return
		}
		s.collide(b, other, hit.normal)
		left = left.Mul(fixed.One - hit.fraction)
		by = b.travel().XY().Scale(left)

		// What was hit has yet to move away, so go along it, and a hair outwards
		// lest rounding meet it again.
		normal := hit.normal.XY()
		if into := by.Dot(normal) - by.Len()>>26 - 8*fixed.Epsilon; into < 0 {
			by = by.Sub(normal.Scale(into))
		}
		// In a corner, sliding on would only shake a character.
		if by.Len() < slack || b.Kind == Character && by.Normalize().Dot(wanted) <= 0 {
			return
		}
	}
}

func (s stepper) climb(i int32, done fixed.Num) {
	b := &s.bodies[i]
	if other, hit := s.advance(i, fixed.Vec3{Z: b.travel().Z - done}); other != nil {
		s.collide(b, other, hit.normal)
	} else if b.Velocity.Z < 0 && b.Position.Z == clamp(s.Floor, MaxCoordinate) {
		s.collide(b, &entry{}, fixed.Vec3{Z: fixed.One})
	}
}

// advance moves a body along by, staying above the floor, until another blocks
// it, and returns that one.
func (s stepper) advance(i int32, by fixed.Vec3) (blocker *entry, first impact) {
	b := &s.bodies[i]
	to := b.Position.Add(shortened(by))
	to.Z = max(to.Z, s.Floor)
	by = inWorld(to).Sub(b.Position)
	if by == (fixed.Vec3{}) {
		return nil, first
	}
	p := b.prism()
	// With a margin, not even a point lands on a wall of no thickness, where
	// rounding would choose its side.
	p.margin = Skin / 4
	s.near = s.tree.find(s.near, p.bounds().swept(by))
	for _, j := range s.near {
		other := &s.bodies[j]
		if !b.blockedBy(&other.Body) {
			continue
		}
		q := other.prism()
		hit, met := sweep(&p, &q, by)
		if !met || hit.inside && hit.normal.Dot(by) >= 0 {
			continue
		}
		if blocker == nil || hit.fraction < first.fraction {
			blocker, first = other, hit
		}
	}
	if blocker == nil {
		s.put(i, b.Position.Add(by))
		return nil, first
	}
	if first.normal.Z == 0 {
		first.fraction = max(first.fraction-(Skin-p.margin).Div(first.normal.Dot(by).Abs()), 0)
		first.at = b.Position.Add(by.Scale(first.fraction))
	}
	s.put(i, first.at)
	return blocker, first
}

// put moves a body in a straight line, noting the triggers on its way.
func (s stepper) put(i int32, to fixed.Vec3) {
	b := &s.bodies[i]
	if to == b.Position {
		return
	}
	s.notePassing(b, to.Sub(b.Position))
	b.Position = to
	p := b.prism()
	s.tree.move(i, p.bounds())
}
