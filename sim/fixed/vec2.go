package fixed

// Vec2 is a point or a direction in the plane. Its products and lengths are
// computed exactly and rounded once, so only a result that does not itself fit
// saturates.
type Vec2 struct{ X, Y Num }

// Dir returns the vector of length 1 that points along a.
func (a Angle) Dir() Vec2 { return Vec2{a.Cos(), a.Sin()} }

// Add returns v+w.
func (v Vec2) Add(w Vec2) Vec2 { return Vec2{v.X.Add(w.X), v.Y.Add(w.Y)} }

// Sub returns v-w.
func (v Vec2) Sub(w Vec2) Vec2 { return Vec2{v.X.Sub(w.X), v.Y.Sub(w.Y)} }

// Neg returns -v.
func (v Vec2) Neg() Vec2 { return Vec2{v.X.Neg(), v.Y.Neg()} }

// Scale returns v×s.
func (v Vec2) Scale(s Num) Vec2 { return Vec2{v.X.Mul(s), v.Y.Mul(s)} }

// Div returns v/s. It treats zero as [Num.Div] does.
func (v Vec2) Div(s Num) Vec2 { return Vec2{v.X.Div(s), v.Y.Div(s)} }

// Abs returns v without the signs of its components.
func (v Vec2) Abs() Vec2 { return Vec2{v.X.Abs(), v.Y.Abs()} }

// Min returns the smaller of each pair of components.
func (v Vec2) Min(w Vec2) Vec2 { return Vec2{min(v.X, w.X), min(v.Y, w.Y)} }

// Max returns the larger of each pair of components.
func (v Vec2) Max(w Vec2) Vec2 { return Vec2{max(v.X, w.X), max(v.Y, w.Y)} }

// Near reports whether each pair of components differs by at most tolerance.
func (v Vec2) Near(w Vec2, tolerance Num) bool {
	return v.X.Near(w.X, tolerance) && v.Y.Near(w.Y, tolerance)
}

// Dot returns the dot product.
func (v Vec2) Dot(w Vec2) Num { return product(v.X, w.X).plus(product(v.Y, w.Y)).num() }

// Cross returns v.X×w.Y - v.Y×w.X, which is positive when the short way from v
// to w is a positive turn.
func (v Vec2) Cross(w Vec2) Num { return product(v.X, w.Y).minus(product(v.Y, w.X)).num() }

// Perp returns v turned by a quarter turn: (-Y, X).
func (v Vec2) Perp() Vec2 { return Vec2{v.Y.Neg(), v.X} }

// LenSq returns the square of the length, which saturates above a length of
// 46,340.
func (v Vec2) LenSq() Num { return v.Dot(v) }

// Len returns the length.
func (v Vec2) Len() Num {
	sum := product(v.X, v.X).plus(product(v.Y, v.Y))
	return root(sum.hi, sum.lo)
}

// Dist returns the distance from v to w.
func (v Vec2) Dist(w Vec2) Num { return v.Sub(w).Len() }

// DistSq returns the square of the distance from v to w.
func (v Vec2) DistSq(w Vec2) Num { return v.Sub(w).LenSq() }

// Normalize returns the vector of length 1 along v, however long or short v is.
// The zero vector stays zero.
func (v Vec2) Normalize() Vec2 { return v.WithLen(One) }

// WithLen returns the vector of the given length along v. The zero vector stays
// zero.
func (v Vec2) WithLen(length Num) Vec2 {
	size := magnitude(v.X) | magnitude(v.Y)
	v = Vec2{enlarge(v.X, size), enlarge(v.Y, size)}
	n := v.Len()
	return Vec2{v.X.MulDiv(length, n), v.Y.MulDiv(length, n)}
}

// ClampLen returns v, shortened to longest if it is longer. A negative limit
// counts as 0.
func (v Vec2) ClampLen(longest Num) Vec2 {
	if v.Len() <= longest {
		return v
	}
	return v.WithLen(max(longest, 0))
}

// Lerp returns the point at t on the line from v to w, as [Num.Lerp] does.
func (v Vec2) Lerp(w Vec2, t Num) Vec2 { return Vec2{v.X.Lerp(w.X, t), v.Y.Lerp(w.Y, t)} }

// MoveToward returns v moved toward target by at most step, and exactly target
// once that is within reach. A negative step counts as 0.
func (v Vec2) MoveToward(target Vec2, step Num) Vec2 { return v.Add(target.Sub(v).ClampLen(step)) }

// Reflect returns v bounced off a surface whose normal has length 1.
func (v Vec2) Reflect(normal Vec2) Vec2 {
	along := normal.Scale(v.Dot(normal))
	return v.Sub(along).Sub(along)
}

// Angle returns the direction of v, as [Atan2] does.
func (v Vec2) Angle() Angle { return Atan2(v.Y, v.X) }

// Rotate returns v turned by a.
func (v Vec2) Rotate(a Angle) Vec2 { return v.RotateDir(a.Dir()) }

// RotateDir is Rotate given the angle's [Angle.Dir], which saves the sine and
// cosine when many points turn together.
func (v Vec2) RotateDir(dir Vec2) Vec2 {
	return Vec2{
		product(v.X, dir.X).minus(product(v.Y, dir.Y)).num(),
		product(v.X, dir.Y).plus(product(v.Y, dir.X)).num(),
	}
}

// WithZ returns v at the height z.
func (v Vec2) WithZ(z Num) Vec3 { return Vec3{v.X, v.Y, z} }

// Float64 returns the components for a renderer.
func (v Vec2) Float64() (x, y float64) { return v.X.Float64(), v.Y.Float64() }
