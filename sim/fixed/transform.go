package fixed

// Transform2 places an object in the plane: it scales, then rotates, then moves.
// The zero value changes nothing.
type Transform2 struct {
	Pos Vec2
	Rot Angle
	// Scale is the same on every axis, so that transforms compose and invert.
	// 0 counts as One; the smallest scale is Epsilon.
	Scale Num
}

// Apply takes a point from the object's space to its parent's.
func (t Transform2) Apply(p Vec2) Vec2 { return t.ApplyVector(p).Add(t.Pos) }

// ApplyVector scales and rotates an offset or a velocity, without moving it.
func (t Transform2) ApplyVector(v Vec2) Vec2 { return v.Rotate(t.Rot).Scale(orOne(t.Scale)) }

// Unapply takes a point from the parent's space to the object's. It is more
// accurate than applying the inverse.
func (t Transform2) Unapply(p Vec2) Vec2 { return p.Sub(t.Pos).Rotate(-t.Rot).Div(orOne(t.Scale)) }

// Mul returns the transform that applies child and then t.
func (t Transform2) Mul(child Transform2) Transform2 {
	return Transform2{t.Apply(child.Pos), (t.Rot + child.Rot).Wrap(), mulScales(t.Scale, child.Scale)}
}

// Inverse returns the transform that undoes t.
func (t Transform2) Inverse() Transform2 {
	return Transform2{t.Unapply(Vec2{}), (-t.Rot).Wrap(), One.Div(orOne(t.Scale))}
}

// Lerp returns the transform at f from t to u, turning the short way.
func (t Transform2) Lerp(u Transform2, f Num) Transform2 {
	return Transform2{t.Pos.Lerp(u.Pos, f), t.Rot.Lerp(u.Rot, f), lerpScales(t.Scale, u.Scale, f)}
}

// Transform3 places an object in space: it scales, then rotates, then moves.
// The zero value changes nothing.
type Transform3 struct {
	Pos Vec3
	Rot Quat
	// Scale is the same on every axis, so that transforms compose and invert.
	// 0 counts as One; the smallest scale is Epsilon.
	Scale Num
}

// Apply takes a point from the object's space to its parent's.
func (t Transform3) Apply(p Vec3) Vec3 { return t.ApplyVector(p).Add(t.Pos) }

// ApplyVector scales and rotates an offset or a velocity, without moving it.
func (t Transform3) ApplyVector(v Vec3) Vec3 { return t.Rot.Rotate(v).Scale(orOne(t.Scale)) }

// Unapply takes a point from the parent's space to the object's. It is more
// accurate than applying the inverse.
func (t Transform3) Unapply(p Vec3) Vec3 {
	return t.Rot.Inverse().Rotate(p.Sub(t.Pos)).Div(orOne(t.Scale))
}

// Mul returns the transform that applies child and then t.
func (t Transform3) Mul(child Transform3) Transform3 {
	return Transform3{t.Apply(child.Pos), t.Rot.Mul(child.Rot), mulScales(t.Scale, child.Scale)}
}

// Inverse returns the transform that undoes t.
func (t Transform3) Inverse() Transform3 {
	return Transform3{t.Unapply(Vec3{}), t.Rot.Inverse(), One.Div(orOne(t.Scale))}
}

// Lerp returns the transform at f from t to u, turning the short way.
func (t Transform3) Lerp(u Transform3, f Num) Transform3 {
	return Transform3{t.Pos.Lerp(u.Pos, f), t.Rot.Slerp(u.Rot, f), lerpScales(t.Scale, u.Scale, f)}
}

func orOne(scale Num) Num {
	if scale == 0 {
		return One
	}
	return scale
}

func mulScales(a, b Num) Num { return orEpsilon(orOne(a).Mul(orOne(b))) }

func lerpScales(a, b, f Num) Num { return orEpsilon(orOne(a).Lerp(orOne(b), f)) }

// orEpsilon keeps a scale that has shrunk to nothing from counting as One.
func orEpsilon(scale Num) Num {
	if scale == 0 {
		return Epsilon
	}
	return scale
}
