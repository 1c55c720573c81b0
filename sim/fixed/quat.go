package fixed

// Quat is a rotation in space, as a quaternion of length 1. The zero value
// counts as no rotation, like Quat{W: One}, so a fresh state needs no setup.
//
// Each product can change the length by about a step. Call [Quat.Normalize] on
// a rotation that accumulates from tick to tick.
type Quat struct{ X, Y, Z, W Num }

// AxisAngle returns the rotation by a about an axis of any length. A positive
// angle about Z turns X toward Y. A zero axis gives no rotation.
func AxisAngle(axis Vec3, a Angle) Quat {
	if axis == (Vec3{}) {
		return Quat{W: One}
	}
	half := uint64(a) << 31
	v := axis.WithLen(sine(half))
	return Quat{v.X, v.Y, v.Z, sine(half + 1<<62)}
}

// Euler returns the rotation by x about the X axis, then by y about Y, then by
// z about Z. The axes stay where they are.
func Euler(x, y, z Angle) Quat {
	return AxisAngle(Vec3{Z: One}, z).Mul(AxisAngle(Vec3{Y: One}, y)).Mul(AxisAngle(Vec3{X: One}, x))
}

// FromTo returns the shortest rotation from one direction to another, of any
// lengths. If they are opposite it is a half turn, about Z when both lie in the
// XY plane. If either is zero it is no rotation.
func FromTo(from, to Vec3) Quat {
	// In Q2.62 the axis keeps its digits when the two are nearly opposite.
	from, to = from.WithLen(1<<47), to.WithLen(1<<47)
	axis := from.Cross(to)
	sin := axis.Len()
	if sin < 1<<30 {
		// Too short to have a direction, so any perpendicular will do.
		axis = from.Cross(Vec3{Z: One}).Cross(from)
		if from.XY().Len() < 1<<40 {
			axis = from.Cross(Vec3{X: One})
		}
	}
	return AxisAngle(axis, Atan2(sin, from.Dot(to)))
}

// Mul returns the rotation by r and then by q.
func (q Quat) Mul(r Quat) Quat {
	q, r = q.orIdentity(), r.orIdentity()
	return Quat{
		product(q.W, r.X).plus(product(q.X, r.W)).plus(product(q.Y, r.Z)).minus(product(q.Z, r.Y)).num(),
		product(q.W, r.Y).plus(product(q.Y, r.W)).plus(product(q.Z, r.X)).minus(product(q.X, r.Z)).num(),
		product(q.W, r.Z).plus(product(q.Z, r.W)).plus(product(q.X, r.Y)).minus(product(q.Y, r.X)).num(),
		product(q.W, r.W).minus(q.vector().dot(r.vector())).num(),
	}
}

// Inverse returns the rotation that undoes q.
func (q Quat) Inverse() Quat { return Quat{q.X.Neg(), q.Y.Neg(), q.Z.Neg(), q.W} }

// Normalize returns q with length 1.
func (q Quat) Normalize() Quat {
	q = q.orIdentity()
	size := magnitude(q.X) | magnitude(q.Y) | magnitude(q.Z) | magnitude(q.W)
	v, w := Vec3{enlarge(q.X, size), enlarge(q.Y, size), enlarge(q.Z, size)}, enlarge(q.W, size)
	sum := v.dot(v).plus(product(w, w))
	n := root(sum.hi, sum.lo)
	return Quat{v.X.Div(n), v.Y.Div(n), v.Z.Div(n), w.Div(n)}
}

// Rotate returns v turned by q. Nothing overflows if the length of v fits.
func (q Quat) Rotate(v Vec3) Vec3 {
	// With u the vector part and t = u×v, this is v + 2(Wt + u×t).
	t := q.vector().Cross(v)
	x := product(q.W, t.X).plus(product(q.Y, t.Z)).minus(product(q.Z, t.Y))
	y := product(q.W, t.Y).plus(product(q.Z, t.X)).minus(product(q.X, t.Z))
	z := product(q.W, t.Z).plus(product(q.X, t.Y)).minus(product(q.Y, t.X))
	return Vec3{
		widen(v.X).plus(x).plus(x).num(),
		widen(v.Y).plus(y).plus(y).num(),
		widen(v.Z).plus(z).plus(z).num(),
	}
}

// AxisAngle returns an axis of length 1, and the angle from 0 to HalfTurn by
// which q turns about it. Without a rotation, the axis is zero.
func (q Quat) AxisAngle() (axis Vec3, a Angle) {
	v := q.vector()
	if q.W < 0 {
		v = v.Neg()
	}
	return v.Normalize(), 2 * Atan2(v.Len(), q.W.Abs())
}

// Slerp returns the rotation at t on the shortest way from q to r, at a steady
// rate: exactly q at 0 and r at One. It extrapolates beyond them.
func (q Quat) Slerp(r Quat, t Num) Quat {
	switch t {
	case 0:
		return q
	case One:
		return r
	}
	axis, a := q.Inverse().Mul(r).AxisAngle()
	return q.Mul(AxisAngle(axis, a.Scale(t)))
}

// Float64 returns the components for a renderer, with w = 1 for the zero value.
func (q Quat) Float64() (x, y, z, w float64) {
	q = q.orIdentity()
	return q.X.Float64(), q.Y.Float64(), q.Z.Float64(), q.W.Float64()
}

func (q Quat) vector() Vec3 { return Vec3{q.X, q.Y, q.Z} }

func (q Quat) orIdentity() Quat {
	if q.X|q.Y|q.Z|q.W == 0 {
		q.W = One
	}
	return q
}
