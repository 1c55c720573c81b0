package fixed

// Vec3 is a point or a direction in space. Like [Vec2], it computes products
// and lengths exactly and rounds them once.
type Vec3 struct{ X, Y, Z Num }

// XY returns v without its height.
func (v Vec3) XY() Vec2 { return Vec2{v.X, v.Y} }

// Add returns v+w.
func (v Vec3) Add(w Vec3) Vec3 { return Vec3{v.X.Add(w.X), v.Y.Add(w.Y), v.Z.Add(w.Z)} }

// Sub returns v-w.
func (v Vec3) Sub(w Vec3) Vec3 { return Vec3{v.X.Sub(w.X), v.Y.Sub(w.Y), v.Z.Sub(w.Z)} }

// Neg returns -v.
func (v Vec3) Neg() Vec3 { return Vec3{v.X.Neg(), v.Y.Neg(), v.Z.Neg()} }

// Scale returns v×s.
func (v Vec3) Scale(s Num) Vec3 { return Vec3{v.X.Mul(s), v.Y.Mul(s), v.Z.Mul(s)} }

// Div returns v/s. It treats zero as [Num.Div] does.
func (v Vec3) Div(s Num) Vec3 { return Vec3{v.X.Div(s), v.Y.Div(s), v.Z.Div(s)} }

// Abs returns v without the signs of its components.
func (v Vec3) Abs() Vec3 { return Vec3{v.X.Abs(), v.Y.Abs(), v.Z.Abs()} }

// Min returns the smaller of each pair of components.
func (v Vec3) Min(w Vec3) Vec3 { return Vec3{min(v.X, w.X), min(v.Y, w.Y), min(v.Z, w.Z)} }

// Max returns the larger of each pair of components.
func (v Vec3) Max(w Vec3) Vec3 { return Vec3{max(v.X, w.X), max(v.Y, w.Y), max(v.Z, w.Z)} }

// Near reports whether each pair of components differs by at most tolerance.
func (v Vec3) Near(w Vec3, tolerance Num) bool {
	return v.XY().Near(w.XY(), tolerance) && v.Z.Near(w.Z, tolerance)
}

// Dot returns the dot product.
func (v Vec3) Dot(w Vec3) Num { return v.dot(w).num() }

func (v Vec3) dot(w Vec3) wide {
	return product(v.X, w.X).plus(product(v.Y, w.Y)).plus(product(v.Z, w.Z))
}

// Cross returns the cross product: X cross Y is Z.
func (v Vec3) Cross(w Vec3) Vec3 {
	return Vec3{
		product(v.Y, w.Z).minus(product(v.Z, w.Y)).num(),
		product(v.Z, w.X).minus(product(v.X, w.Z)).num(),
		product(v.X, w.Y).minus(product(v.Y, w.X)).num(),
	}
}

// LenSq returns the square of the length, which saturates above a length of
// 46,340.
func (v Vec3) LenSq() Num { return v.Dot(v) }

// Len returns the length.
func (v Vec3) Len() Num {
	sum := v.dot(v)
	return root(sum.hi, sum.lo)
}

// Dist returns the distance from v to w.
func (v Vec3) Dist(w Vec3) Num { return v.Sub(w).Len() }

// DistSq returns the square of the distance from v to w.
func (v Vec3) DistSq(w Vec3) Num { return v.Sub(w).LenSq() }

// Normalize returns the vector of length 1 along v, however long or short v is.
// The zero vector stays zero.
func (v Vec3) Normalize() Vec3 { return v.WithLen(One) }

// WithLen returns the vector of the given length along v. The zero vector stays
// zero.
func (v Vec3) WithLen(length Num) Vec3 {
	size := magnitude(v.X) | magnitude(v.Y) | magnitude(v.Z)
	v = Vec3{enlarge(v.X, size), enlarge(v.Y, size), enlarge(v.Z, size)}
	n := v.Len()
	return Vec3{v.X.MulDiv(length, n), v.Y.MulDiv(length, n), v.Z.MulDiv(length, n)}
}

// ClampLen returns v, shortened to longest if it is longer. A negative limit
// counts as 0.
func (v Vec3) ClampLen(longest Num) Vec3 {
	if v.Len() <= longest {
		return v
	}
	return v.WithLen(max(longest, 0))
}

// Lerp returns the point at t on the line from v to w, as [Num.Lerp] does.
func (v Vec3) Lerp(w Vec3, t Num) Vec3 {
	return Vec3{v.X.Lerp(w.X, t), v.Y.Lerp(w.Y, t), v.Z.Lerp(w.Z, t)}
}

// MoveToward returns v moved toward target by at most step, and exactly target
// once that is within reach. A negative step counts as 0.
func (v Vec3) MoveToward(target Vec3, step Num) Vec3 { return v.Add(target.Sub(v).ClampLen(step)) }

// Reflect returns v bounced off a surface whose normal has length 1.
func (v Vec3) Reflect(normal Vec3) Vec3 {
	along := normal.Scale(v.Dot(normal))
	return v.Sub(along).Sub(along)
}

// Float64 returns the components for a renderer.
func (v Vec3) Float64() (x, y, z float64) { return v.X.Float64(), v.Y.Float64(), v.Z.Float64() }
