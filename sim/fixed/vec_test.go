package fixed

import (
	"math"
	"testing"
)

func TestProductsAndLengthsAreRoundedOnce(t *testing.T) {
	s := source(10)
	for a, b := range pairs(1000) {
		v := Vec3{a, b, s.num()}
		// The second and third make huge terms cancel.
		for _, w := range []Vec3{s.vec3(), {b, -a, 1}, {a - 1, b, v.Z}} {
			flat := add(times(v.X, w.X), times(v.Y, w.Y))
			same(t, v.XY().Dot(w.XY()), nearest(flat), "Vec2.Dot", v, w)
			same(t, v.Dot(w), nearest(add(flat, times(v.Z, w.Z))), "Vec3.Dot", v, w)
			cross := Vec3{
				nearest(sub(times(v.Y, w.Z), times(v.Z, w.Y))),
				nearest(sub(times(v.Z, w.X), times(v.X, w.Z))),
				nearest(sub(times(v.X, w.Y), times(v.Y, w.X))),
			}
			same(t, v.Cross(w), cross, "Vec3.Cross", v, w)
			same(t, v.XY().Cross(w.XY()), cross.Z, "Vec2.Cross", v, w)
		}
		flat := add(times(a, a), times(b, b))
		same(t, v.XY().Len(), nearest(sqrt(flat)), "Vec2.Len", v)
		same(t, v.Len(), nearest(sqrt(add(flat, times(v.Z, v.Z)))), "Vec3.Len", v)
	}
	lowest := Vec3{math.MinInt64, math.MinInt64, math.MinInt64}
	same(t, [...]Num{lowest.Len(), lowest.LenSq(), lowest.Dot(lowest.Neg())}, [...]Num{Max, Max, Min}, "the longest vector")
}

func TestVectorsOfAnyLengthNormalize(t *testing.T) {
	s := source(11)
	for a, b := range pairs(1000) {
		v, length := Vec3{a, b, s.num()}, s.num()
		if v == (Vec3{}) {
			continue
		}
		n := sqrt(add(add(times(a, a), times(b, b)), times(v.Z, v.Z)))
		unit, sized := v.Normalize(), v.WithLen(length)
		for _, c := range [][3]Num{{v.X, unit.X, sized.X}, {v.Y, unit.Y, sized.Y}, {v.Z, unit.Z, sized.Z}} {
			within(t, closest, c[1], quo(exact(c[0]), n), "Normalize", v)
			within(t, closest+math.Abs(float64(length))/(1<<60), c[2], quo(times(c[0], length), n), "WithLen", v, length)
		}
	}
	same(t, Vec3{}.Normalize(), Vec3{}, "Normalize")
}

func TestThePlaneAgreesWithSpace(t *testing.T) {
	s := source(12)
	for a, b := range pairs(1000) {
		v, w, k := Vec2{a, b}, s.vec2(), s.num()
		p, q := v.WithZ(0), w.WithZ(0)
		same(t,
			[...]Vec2{v.Add(w), v.Sub(w), v.Neg(), v.Scale(k), v.Div(k), v.Abs(), v.Min(w), v.Max(w), v.Normalize(),
				v.WithLen(k), v.ClampLen(k), v.Lerp(w, k), v.MoveToward(w, k), v.Reflect(w), {v.Dist(w), v.DistSq(w)}},
			[...]Vec2{p.Add(q).XY(), p.Sub(q).XY(), p.Neg().XY(), p.Scale(k).XY(), p.Div(k).XY(), p.Abs().XY(),
				p.Min(q).XY(), p.Max(q).XY(), p.Normalize().XY(), p.WithLen(k).XY(), p.ClampLen(k).XY(),
				p.Lerp(q, k).XY(), p.MoveToward(q, k).XY(), p.Reflect(q).XY(), {p.Dist(q), p.DistSq(q)}},
			"the operations", v, w, k)
	}
}

func TestVectorsMoveAndBounce(t *testing.T) {
	at := func(x, y, z int) Vec3 { return Vec3{FromInt(x), FromInt(y), FromInt(z)} }
	v, w := at(2, -4, 4), at(1, 1, 6)
	for i, c := range [][2]Vec3{
		{v.Add(w), at(3, -3, 10)}, {v.Sub(w), at(1, -5, -2)}, {v.Neg().Abs(), at(2, 4, 4)},
		{v.Min(w), at(1, -4, 4)}, {v.Max(w), at(2, 1, 6)}, {v.Scale(Half), at(1, -2, 2)}, {v.Div(Half), at(4, -8, 8)},
		{v.Lerp(w, 2*One), at(0, 6, 8)}, {v.Reflect(at(0, 0, 1)), at(2, -4, -4)},
		{v.ClampLen(3 * One), at(1, -2, 2)}, {v.ClampLen(7 * One), v}, {v.ClampLen(-One), {}},
		{w.MoveToward(w.Add(v), 3*One), at(2, -1, 8)}, {v.MoveToward(w, 6*One), w}, {v.MoveToward(w, -One), v},
	} {
		same(t, c[0], c[1], "case", i)
	}
	same(t, [...]bool{v.Near(w, 5*One), v.Near(w, 5*One-1), v.Near(at(2, -4, 6), One)}, [...]bool{true, false, false}, "Near")
}

func TestQuarterTurnsAndMirrorImagesAreExact(t *testing.T) {
	s := source(13)
	for range 3000 {
		v, a := s.point().XY(), s.angle()
		same(t, v.Rotate(QuarterTurn), v.Perp(), "Rotate", v)
		turned := v.Rotate(a)
		same(t, Vec2{-v.X, v.Y}.Rotate(-a), Vec2{-turned.X, turned.Y}, "the mirrored Rotate", v, a)
		same(t, a.Dir().Angle(), a.Wrap(), "the angle of Dir", a)
	}
}
