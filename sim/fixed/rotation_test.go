package fixed

import "testing"

func near(t *testing.T, got, want Vec3, steps Num, what string, inputs ...any) {
	if !got.Near(want, steps) {
		t.Helper()
		t.Fatalf("%s of %#v is %v, want %v within %d steps", what, inputs, got, want, steps)
	}
}

// slack allows each test point, up to 111 long, about ten steps per unit.
const slack = 1200 * Epsilon

func TestQuaternionsRotateAsRodriguesSays(t *testing.T) {
	s := source(14)
	for range 3000 {
		axis, a, v := s.vec3(), s.angle(), s.point()
		k := axis.Normalize()
		if k == (Vec3{}) {
			continue
		}
		want := v.Scale(a.Cos()).Add(k.Cross(v).Scale(a.Sin())).Add(k.Scale(k.Dot(v).Mul(One - a.Cos())))
		near(t, AxisAngle(axis, a).Rotate(v), want, slack/2, "Rotate", axis, a, v)
		near(t, AxisAngle(Vec3{Z: One}, a).Rotate(v), v.XY().Rotate(a).WithZ(v.Z), slack/2, "Rotate about Z", a, v)
	}
	same(t, AxisAngle(Vec3{Z: One}, HalfTurn).Rotate(Vec3{X: Max}), Vec3{X: Min}, "the longest Rotate")
	near(t, Euler(QuarterTurn, QuarterTurn, HalfTurn).Rotate(Vec3{One, 2 * One, 3 * One}), Vec3{-2 * One, 3 * One, -One}, 16, "Euler")
}

func TestQuaternionsComposeInvertAndInterpolate(t *testing.T) {
	s := source(15)
	for range 3000 {
		q, r, v, f := s.rotation(), s.rotation(), s.point(), s.within(0).Abs()
		near(t, q.Mul(r).Rotate(v), q.Rotate(r.Rotate(v)), slack, "Mul", q, r, v)
		near(t, q.Inverse().Rotate(q.Rotate(v)), v, slack, "Inverse", q, v)
		near(t, AxisAngle(q.AxisAngle()).Rotate(v), q.Rotate(v), slack, "AxisAngle", q, v)

		between := q.Slerp(r, f)
		_, all := q.Inverse().Mul(r).AxisAngle()
		_, done := q.Inverse().Mul(between).AxisAngle()
		_, left := between.Inverse().Mul(r).AxisAngle()
		if all > HalfTurn || (done-all.Scale(f)).Abs() > 4 || (done+left-all).Abs() > 4 {
			t.Fatalf("Slerp(%v, %v, %v) turned %v and left %v of %v", q, r, f, done, left, all)
		}
		same(t, [...]Quat{q.Slerp(r, 0), q.Slerp(r, One)}, [...]Quat{q, r}, "the ends of Slerp")
	}
}

func TestQuaternionsOfAnyLengthNormalize(t *testing.T) {
	s := source(16)
	for a, b := range pairs(1000) {
		q := Quat{a, b, s.num(), s.num() | 1}
		n := sqrt(add(add(times(a, a), times(b, b)), add(times(q.Z, q.Z), times(q.W, q.W))))
		u := q.Normalize()
		for _, c := range [][2]Num{{q.X, u.X}, {q.Y, u.Y}, {q.Z, u.Z}, {q.W, u.W}} {
			within(t, closest, c[1], quo(exact(c[0]), n), "Normalize", q)
		}
	}
}

func TestFromToReachesEvenNearlyOppositeDirections(t *testing.T) {
	s := source(17)
	froms := []Vec3{{X: One}, {Y: -One}, {Z: One}, {1, 0, -One}, {X: 1 << 26, Z: One}}
	for range 1000 {
		froms = append(froms, s.point())
	}
	for _, from := range froms {
		nudge := s.point().Div(One << (s.next() % 31)).Scale(1 << 24)
		for _, to := range []Vec3{s.point(), from, from.Neg(), nudge.Sub(from), {1 - from.X, -from.Y, -from.Z}} {
			near(t, FromTo(from, to).Rotate(from.Normalize()), to.Normalize(), 12, "FromTo", from, to)
		}
	}
	same(t, FromTo(Vec3{X: One, Y: One}, Vec3{X: -One, Y: -One}), Quat{Z: One}, "an about-turn")
}

func TestZeroValuesChangeNothing(t *testing.T) {
	s := source(18)
	q, v := s.rotation(), s.point()
	same(t, [...]Quat{q.Mul(Quat{}), Quat{}.Mul(q)}, [...]Quat{q, q}, "Mul")
	none := Quat{W: One}
	same(t, [...]Quat{Quat{}.Normalize(), AxisAngle(Vec3{}, 7), FromTo(v, Vec3{}), FromTo(Vec3{}, v), Quat{}.Slerp(Quat{}, Half)},
		[...]Quat{none, none, none, none, none}, "no rotation")
	same(t, [...]Vec3{Transform3{}.Apply(v), Transform3{}.Unapply(v), Transform3{}.Inverse().Apply(v)}, [...]Vec3{v, v, v}, "Transform3")
	same(t, Transform2{}.Mul(Transform2{}).Apply(v.XY()), v.XY(), "Transform2")
}

func TestTransformsComposeAndInvert(t *testing.T) {
	s := source(19)
	flat := func() Transform2 { return Transform2{s.point().XY(), s.angle(), Half + s.within(0).Abs()} }
	lift := func(f Transform2) Transform3 {
		return Transform3{f.Pos.WithZ(0), AxisAngle(Vec3{Z: One}, f.Rot), f.Scale}
	}
	for range 2000 {
		a, b, p := Transform3{s.point(), s.rotation(), Half + s.within(0).Abs()}, lift(flat()), s.point()
		near(t, a.Mul(b).Apply(p), a.Apply(b.Apply(p)), 2*slack, "Mul", a, b, p)
		near(t, a.Unapply(a.Apply(p)), p, slack, "Unapply", a, p)
		near(t, a.Inverse().Apply(a.Apply(p)), p, 2*slack, "Inverse", a, p)

		c, d, f := flat(), Transform2{s.point().XY(), Angle(s.within(0)), 0}, s.within(0).Abs()
		p.Z = 0
		near(t, c.Mul(d).Apply(p.XY()).WithZ(0), lift(c).Mul(lift(d)).Apply(p), 2*slack, "Mul", c, d, p)
		near(t, c.Inverse().Apply(p.XY()).WithZ(0), lift(c).Unapply(p), 2*slack, "Inverse", c, p)
		near(t, c.Lerp(d, f).Apply(p.XY()).WithZ(0), lift(c).Lerp(lift(d), f).Apply(p), 2*slack, "Lerp", c, d, f, p)
	}
}

func TestAScaleThatShrinksToNothingStaysSmall(t *testing.T) {
	tiny := Transform2{Scale: Epsilon}
	same(t, tiny.Mul(tiny).Scale, Epsilon, "Mul")
	same(t, Transform2{}.Lerp(Transform2{Scale: -One}, Half).Scale, Epsilon, "Lerp")
}
