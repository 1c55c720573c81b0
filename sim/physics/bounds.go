package physics

import "github.com/evenstep/evenstep/sim/fixed"

// MaxCoordinate bounds each coordinate of a position, and a speed or a query's
// length. Within it rounding stays well below Skin, and sums cannot overflow.
const MaxCoordinate = 1 << 18 * fixed.One

// rect is a box along the axes, edges included.
type rect struct{ lo, hi fixed.Vec2 }

func (r rect) union(o rect) rect {
	return rect{r.lo.Min(o.lo), r.hi.Max(o.hi)}
}

func (r rect) meets(o rect) bool {
	return r.lo.X <= o.hi.X && o.lo.X <= r.hi.X && r.lo.Y <= o.hi.Y && o.lo.Y <= r.hi.Y
}

// swept returns what r covers on its way along by.
func (r rect) swept(by fixed.Vec3) rect {
	return r.union(rect{r.lo.Add(by.XY()), r.hi.Add(by.XY())})
}

func clamp(n, limit fixed.Num) fixed.Num { return min(max(n, -limit), limit) }

func clamp2(v fixed.Vec2, limit fixed.Num) fixed.Vec2 {
	return fixed.Vec2{X: clamp(v.X, limit), Y: clamp(v.Y, limit)}
}

// inWorld returns the nearest position within MaxCoordinate.
func inWorld(v fixed.Vec3) fixed.Vec3 {
	return lift(clamp2(v.XY(), MaxCoordinate), clamp(v.Z, MaxCoordinate))
}

// shortened returns v no longer than MaxCoordinate along any axis, in the same
// direction.
func shortened(v fixed.Vec3) fixed.Vec3 {
	if v == inWorld(v) {
		return v
	}
	return inWorld(v.Scale(MaxCoordinate.Div(max(v.X.Abs(), v.Y.Abs(), v.Z.Abs()))))
}

func lift(v fixed.Vec2, z fixed.Num) fixed.Vec3 { return fixed.Vec3{X: v.X, Y: v.Y, Z: z} }
