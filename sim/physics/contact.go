package physics

import "github.com/evenstep/evenstep/sim/fixed"

// Contact is one body running into another.
type Contact struct {
	// Other is 0 for the floor.
	Mover, Other ID
	// Normal has length 1 and points from Other to Mover.
	Normal fixed.Vec3
	// Speed is how fast they were closing, and Impulse is the momentum that
	// Mover gained along Normal. Both are 0 if they were already parting.
	Speed, Impulse fixed.Num
}

// Contacts returns the contacts of the last step: by the mover's ID, then in the
// order that it met them. Of two met at once it meets the lower ID. A standing
// body meets its ground at every step. The slice is valid until the next step
// or rollback.
func (w *World) Contacts() []Contact { return w.contacts }

// collide records a contact and exchanges its impulses.
func (w *World) collide(a, b *entry, normal fixed.Vec3) {
	// share is a's part in any change of their relative velocity.
	relative, share := a.Velocity, fixed.One
	switch {
	case b.Kind == Kinematic && a.Kind == Dynamic:
		// A slowed platform drags and throws only as fast as it is seen to move.
		seen := b.Velocity
		if b.Pace() < a.Pace() {
			seen = seen.Scale(b.Pace().Div(a.Pace()))
		}
		relative = relative.Sub(seen)
	case b.Kind == Dynamic, b.Kind == Character && a.Kind == Dynamic:
		relative = relative.Sub(b.Velocity)
		share = b.mass().Div(a.mass() + b.mass())
	}
	speed := max(-relative.Dot(normal), 0)
	along := relative.Add(normal.Scale(speed))

	// A standing body passes a load on to its ground. Taking it in turns to
	// share the momentum would never let a stack rest.
	pushShare := share
	supported := w.supports(normal)
	if supported && normal.Z > 0 && b.grounded && b.Velocity.Z <= 0 {
		pushShare, speed = fixed.One, max(-a.Velocity.Z, 0)
	}

	push := speed
	// What gravity alone adds to a resting body must not bounce it.
	if a.Kind == Dynamic && speed/2 > w.Gravity.Dot(normal).Abs().Mul(max(a.Pace(), fixed.One)) {
		push += speed.Mul(max(a.Bounce, b.Bounce).Clamp(0, fixed.One))
	}
	if supported && speed > 0 {
		a.grounded, a.ground, a.bounced = true, b.id, push > speed
	}
	exchange(a, b, normal.Scale(push), pushShare)
	if friction := max(a.Friction, b.Friction); friction > 0 && a.Kind == Dynamic {
		exchange(a, b, along.ClampLen(push.Mul(friction)).Neg(), share)
	}
	w.contacts = append(w.contacts, Contact{a.id, b.id, normal, speed, push.Mul(pushShare).Mul(a.mass())})
}

// supports reports whether a surface with this normal can be stood on.
func (w *World) supports(normal fixed.Vec3) bool {
	if w.Gravity == (fixed.Vec3{}) {
		return normal.Z > 0
	}
	against := w.Gravity.Dot(normal).Neg()
	return against > 0 && against > w.Gravity.Len()/2
}

// exchange changes the velocity of a relative to b, conserving momentum.
func exchange(a, b *entry, change fixed.Vec3, share fixed.Num) {
	own := change.Scale(share)
	a.Velocity = a.Velocity.Add(own)
	b.Velocity = b.Velocity.Sub(change.Sub(own))
}
