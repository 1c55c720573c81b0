package fixed

import (
	"math"
	"math/big"
	"testing"
)

// powerBound is half a step, and a relative error that grows with the exponent.
func powerBound(want *big.Float, exponent Num) float64 {
	return closest + float64(nearest(want).Abs())*(1+math.Abs(exponent.Float64()))/(1<<56)
}

func TestExpAndLogMeetTheirBounds(t *testing.T) {
	s := source(8)
	inputs := append([]Num{31*One - 1, 31 * One, -32 * One, -33 * One, -33*One - 1, 92288378626, 92288378627}, edges...)
	for range 700 {
		inputs = append(inputs, s.num(), s.within(5))
	}
	for _, a := range inputs {
		want := bigExp(exact(a))
		within(t, powerBound(want, 0), a.Exp(), want, "Exp", a)
		want = bigExp(mul(exact(a), bigLn2))
		within(t, powerBound(want, 0), a.Exp2(), want, "Exp2", a)
		if a <= 0 {
			same(t, [...]Num{a.Log(), a.Log2()}, [...]Num{Min, Min}, "Log and Log2", a)
			continue
		}
		want = bigLog(exact(a))
		within(t, closest, a.Log(), want, "Log", a)
		within(t, closest, a.Log2(), quo(want, bigLn2), "Log2", a)
	}
}

func TestPowMeetsItsBound(t *testing.T) {
	check := func(a, b Num) {
		if a > 0 {
			want := bigExp(mul(bigLog(exact(a)), exact(b)))
			within(t, powerBound(want, b), a.Pow(b), want, "Pow", a, b)
		}
	}
	for a, b := range pairs(1000) {
		check(a, b)
	}
	s := source(9)
	for range 500 {
		check(s.within(6).Abs(), s.within(3))
		check(s.within(1).Abs(), s.within(7).Floor())
		check(One+s.within(0)>>12, s.within(16))
	}
}

func TestWholePowersAreExact(t *testing.T) {
	for base := -40 * One; base <= 40*One; base += One / 4 {
		want := integer(1)
		for n := range 16 {
			same(t, base.Pow(FromInt(n)), nearest(want), "Pow", base, n)
			want = mul(want, exact(base))
		}
	}
	for n := -32; n < 31; n++ {
		want := Epsilon << (n + 32)
		same(t, FromInt(n).Exp2(), want, "Exp2", n)
		same(t, (2 * One).Pow(FromInt(n)), want, "Pow", n)
		same(t, want.Log2(), FromInt(n), "Log2", n)
	}
}

func TestPowIsDefinedWhereMathematicsIsNot(t *testing.T) {
	for _, c := range [][3]Num{
		{0, 0, One}, {0, Half, 0}, {0, -One, Max}, {-4 * One, Half, 0}, {-2 * One, -3 * One, -One / 8},
		{-One, 1001 * One, -One}, {-One, math.MinInt64, One}, {math.MinInt64, One, Min}, {-2 * One, 65 * One, Min},
	} {
		same(t, c[0].Pow(c[1]), c[2], "Pow", c[0], c[1])
	}
}
