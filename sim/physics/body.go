package physics

import "github.com/evenstep/evenstep/sim/fixed"

// ID names a body of one world. IDs rise in the order that bodies are added and
// are never reused. 0 names none.
type ID uint64

// Kind says how a body moves.
type Kind uint8

const (
	// Static bodies stay where they are put: walls.
	Static Kind = iota
	// Kinematic bodies move by their velocity through everything, and push
	// aside what they end up in: lifts, doors and, as triggers, bullets.
	Kinematic
	// Dynamic bodies fall, bounce, rub and push each other by their mass.
	Dynamic
	// Character bodies fall, and slide along what they meet with no bounce or
	// friction. They push Dynamic bodies, ride Kinematic ones and block each other.
	Character
)

// Layer is a group of bodies, from 0 to 31. Higher numbers wrap.
type Layer uint8

// Layers is a set of layers. Combine sets with | and invert one with ^.
type Layers uint32

// Set returns the set that holds only l.
func (l Layer) Set() Layers { return 1 << (l & 31) }

// Body is a thing in a world. Change any field between steps; a change of
// Position is a teleport.
type Body struct {
	Shape    Shape
	Position fixed.Vec3
	Velocity fixed.Vec3
	// Mass is 1 unless it is positive.
	Mass fixed.Num
	// Bounce is the share of the closing speed that a contact returns, from 0
	// to 1. Friction is Coulomb's coefficient. A contact uses the greater of its
	// two bodies' values.
	Bounce, Friction fixed.Num
	// Two bodies pass through each other, unreported, if either ignores the
	// other's layer.
	Ignores Layers
	Layer   Layer
	Kind    Kind
	// A Trigger neither blocks nor is blocked. See World.Crossings.
	Trigger bool

	grounded bool
	bounced  bool // off its ground, which still takes the load of a stack
	ground   ID
	lag      fixed.Num // 1 less the pace, so that zero is full speed
}

// MaxPace is the fastest that a body's time runs.
const MaxPace = 16 * fixed.One

// SetPace sets how much of b's own time passes in each step from now on, from 0
// to MaxPace. It scales what gravity adds and how far b goes, and leaves Velocity
// alone, so a body frozen in a jump carries on with it afterwards. For hit-stop
// and slow motion, pass a sim.Clock's Scale after each Step of the clock.
func (b *Body) SetPace(pace fixed.Num) { b.lag = fixed.One - pace.Clamp(0, MaxPace) }

// Pace returns what SetPace set, or 1.
func (b *Body) Pace() fixed.Num { return (fixed.One - b.lag).Clamp(0, MaxPace) }

// travel is how far b's velocity takes it in one step.
func (b *Body) travel() fixed.Vec3 {
	if b.lag == 0 {
		return b.Velocity
	}
	return shortened(b.Velocity.Scale(b.Pace()))
}

// Ground reports whether the last step left b standing, and on what: a body, or
// 0 for the floor. Ground is a surface that faces within 60° of straight against
// gravity. It takes gravity to keep a body standing, and one that bounces
// is not standing.
func (b *Body) Ground() (on ID, standing bool) {
	if b.bounced {
		return 0, false
	}
	return b.ground, b.grounded
}

func (b *Body) prism() prism { return place(&b.Shape, b.Position) }

func (b *Body) falls() bool { return b.Kind == Dynamic || b.Kind == Character }

func (b *Body) notices(o *Body) bool {
	return b != o && b.Ignores&o.Layer.Set() == 0 && o.Ignores&b.Layer.Set() == 0
}

func (b *Body) blockedBy(o *Body) bool { return !o.Trigger && b.notices(o) }

func (b *Body) mass() fixed.Num {
	if b.Mass <= 0 {
		return fixed.One
	}
	return min(b.Mass, fixed.Max/2)
}
