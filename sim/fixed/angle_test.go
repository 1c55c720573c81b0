package fixed

import (
	"math"
	"testing"
)

// closest is the bound for a function that misses the nearest number only when
// the true value is all but halfway between two.
const closest = 0.501

func TestSineAndCosineAreWithinHalfAStep(t *testing.T) {
	s := source(5)
	var angles []Angle
	for eighth := range Angle(17) {
		for off := range Angle(5) {
			angles = append(angles, (eighth-8)*eighthTurn+off-2)
		}
	}
	for _, edge := range edges {
		angles = append(angles, Angle(edge))
	}
	for range 1000 {
		angles = append(angles, s.angle(), Angle(s.within(0)))
	}
	for _, a := range angles {
		sin, cos := a.SinCos()
		within(t, closest, sin, bigSin(exact(Num(a))), "Sin", a)
		within(t, closest, cos, bigSin(add(exact(Num(a)), exact(One/4))), "Cos", a)
		same(t, (-a).Sin(), -sin, "Sin of the negation", a)
		same(t, (-a).Cos(), cos, "Cos of the negation", a)
		same(t, (HalfTurn - a).Sin(), sin, "Sin of the supplement", a)
	}
}

func TestSineRisesSteadilyOverAQuarterTurn(t *testing.T) {
	var last Num
	for a := Angle(0); a <= QuarterTurn; a += 4999 {
		sin := a.Sin()
		if want := math.Sin(a.Float64()) * (1 << 32); sin < last || sin > One || math.Abs(float64(sin)-want) > closest {
			t.Fatalf("Sin(%d) is %d after %d, want %f", a, sin, last, want)
		}
		last = sin
	}
}

func TestTrigonometryInRadiansIsWithinTwoToTheMinus29(t *testing.T) {
	const bound = 1 << (32 - 29)
	for a, b := range pairs(500) {
		turns := quo(exact(a), bigTurn)
		within(t, bound, Radians(a).Sin(), bigSin(turns), "Sin", a)
		within(t, bound, Radians(b).Cos(), bigSin(add(quo(exact(b), bigTurn), exact(One/4))), "Cos", b)
		within(t, bound, Atan2(a, b).Radians(), mul(bigAtan2(exact(a), exact(b)), bigTurn), "Atan2", a, b)
	}
}

func TestInverseFunctionsAreWithinHalfAStep(t *testing.T) {
	s := source(6)
	for a, b := range pairs(500) {
		within(t, closest, Num(Atan2(a, b)), bigAtan2(exact(a), exact(b)), "Atan2", a, b)
	}
	for i := range Num(300) {
		y, x := s.within(4), s.within(4)
		within(t, closest, Num(Atan2(y, x)), bigAtan2(exact(y), exact(x)), "Atan2", y, x)
		for _, a := range []Num{s.num(), s.within(0), One - i} {
			leg := a.Clamp(-One, One)
			other := sqrt(sub(integer(1), times(leg, leg)))
			within(t, closest, Num(Asin(a)), bigAtan2(exact(leg), other), "Asin", a)
			within(t, closest, Num(Acos(a)), bigAtan2(other, exact(leg)), "Acos", a)
		}
	}
}

func TestAnglesConvertToAndFromTheirUnits(t *testing.T) {
	s := source(7)
	for range 3000 {
		a := s.num()
		same(t, Num(Degrees(a)), nearest(quo(exact(a), integer(360))), "Degrees", a)
		same(t, Angle(a).Degrees(), nearest(mul(exact(a), integer(360))), "Angle.Degrees", a)
		within(t, 0.6, Num(Radians(a)), quo(exact(a), bigTurn), "Radians", a)
		within(t, 0.7, Angle(a).Radians(), mul(exact(a), bigTurn), "Angle.Radians", a)
	}
}

func TestAnglesTurnTheShortWay(t *testing.T) {
	const e = eighthTurn
	for i, c := range [][2]Angle{
		{HalfTurn.Wrap(), HalfTurn},
		{(-HalfTurn).Wrap(), HalfTurn},
		{(HalfTurn + 1).Wrap(), -HalfTurn + 1},
		{(5*Turn - e).Wrap(), -e},
		{Angle(math.MinInt64).Wrap(), 0},
		{(3 * e).To(-3 * e), 2 * e},
		{(-3 * e).To(3 * e), -2 * e},
		{(3 * e).Lerp(-3*e, Half), HalfTurn},
		{(3 * e).MoveToward(-2*e, 2*e), -3 * e},
		{(3 * e).MoveToward(-2*e, Turn), -2 * e},
		{e.MoveToward(0, -e), e},
		{(2 * Turn).Scale(One / 16), e},
	} {
		same(t, c[0], c[1], "case", i)
	}
}

func TestTangentSaturatesAtItsPoles(t *testing.T) {
	same(t, [...]Num{Angle(0).Tan(), eighthTurn.Tan(), QuarterTurn.Tan(), (-QuarterTurn).Tan()},
		[...]Num{0, One, Max, Min}, "Tan")
}
