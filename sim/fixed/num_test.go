package fixed

import (
	"math"
	"math/big"
	"math/bits"
	"testing"
)

func TestArithmeticGivesTheNearestNumber(t *testing.T) {
	s := source(2)
	for a, b := range pairs(3000) {
		c := s.num()
		same(t, a.Add(b), nearest(add(exact(a), exact(b))), "Add", a, b)
		same(t, a.Sub(b), nearest(sub(exact(a), exact(b))), "Sub", a, b)
		same(t, a.Mul(b), nearest(times(a, b)), "Mul", a, b)
		same(t, a.Div(b), divided(exact(a), exact(b)), "Div", a, b)
		same(t, Ratio(int64(a), int64(b)), divided(integer(int64(a)), integer(int64(b))), "Ratio", a, b)
		same(t, a.MulDiv(b, c), divided(times(a, b), exact(c)), "MulDiv", a, b, c)
		same(t, a.Lerp(b, c), nearest(add(exact(a), sub(times(b, c), times(a, c)))), "Lerp", a, b, c)
	}
}

func TestAProductThatRoundsUpOutOfRangeSaturates(t *testing.T) {
	// (2^64-1)×2^31 is half a step above Max.
	a, b := Num(1<<32+1)<<15, Num(1<<32-1)<<16
	same(t, a.Mul(b), Max, "Mul")
	same(t, a.Mul(-b), Min, "Mul")
	same(t, Vec2{X: a}.Dot(Vec2{X: b}), Max, "Dot")
	same(t, Vec2{X: a}.Dot(Vec2{X: -b}), Min, "Dot")
}

func TestComparisonsAndRemaindersHoldAcrossTheRange(t *testing.T) {
	s := source(3)
	for a, b := range pairs(3000) {
		c := s.num()
		gap := sub(exact(b), exact(a))
		reached := blank().Abs(gap).Cmp(exact(c)) <= 0
		same(t, a.Near(b, c), reached, "Near", a, b, c)

		want := exact(b)
		if !reached {
			want = add(exact(a), mul(integer(int64(gap.Sign())), exact(max(c, 0))))
		}
		same(t, a.MoveToward(b, c), nearest(want), "MoveToward", a, b, c)

		var rest Num
		if b != 0 {
			rest = Num(new(big.Int).Mod(big.NewInt(int64(a)), big.NewInt(int64(b))).Int64())
		}
		same(t, a.Mod(b), rest, "Mod", a, b)
	}
}

func TestWholeParts(t *testing.T) {
	for _, c := range []struct {
		a, floor, ceil, round, trunc, frac, sign, abs Num
		cell                                          int32
	}{
		{},
		{Half - 1, 0, One, 0, 0, Half - 1, One, Half - 1, 0},
		{Half, 0, One, One, 0, Half, One, Half, 0},
		{-Half, -One, 0, -One, 0, Half, -One, Half, -1},
		{-1, -One, 0, 0, 0, One - 1, -One, 1, -1},
		{-3 * One, -3 * One, -3 * One, -3 * One, -3 * One, 0, -One, 3 * One, -3},
		{5 * Half, 2 * One, 3 * One, 3 * One, 2 * One, Half, One, 5 * Half, 2},
		{Max, Max - One + 1, Max, Max, Max - One + 1, One - 1, One, Max, math.MaxInt32},
		{Min, Min, Min + One - 1, Min, Min + One - 1, 1, -One, Max, math.MinInt32},
		{math.MinInt64, Min, Min, Min, Min, 0, -One, Max, math.MinInt32},
	} {
		a := c.a
		same(t, [...]Num{a.Floor(), a.Ceil(), a.Round(), a.Trunc(), a.Frac(), a.Sign(), a.Abs()},
			[...]Num{c.floor, c.ceil, c.round, c.trunc, c.frac, c.sign, c.abs}, "the parts", a)
		same(t, a.Int(), c.cell, "Int", a)
	}
}

func TestConversions(t *testing.T) {
	for a := range pairs(2000) {
		same(t, FromInt(int64(a)), nearest(integer(int64(a))), "FromInt", a)
		want, _ := exact(a).Float64()
		same(t, a.Float64(), want, "Float64", a)
	}
	same(t, FromInt(uint32(math.MaxUint32)), Max, "FromInt")
	same(t, Pi, nearest(shift(bigTurn, -1)), "Pi")
	same(t, HalfTurn.Float64(), math.Pi, "Float64")
}

func TestSqrtGivesTheNearestNumber(t *testing.T) {
	for a, b := range pairs(3000) {
		// Next to a square, the last step is hardest to get right.
		for _, x := range []Num{a, b.Mul(b), b.Mul(b) - 1} {
			same(t, x.Sqrt(), nearest(sqrt(exact(max(x, 0)))), "Sqrt", x)
		}
	}
}

func TestRootsAreEstimatedCloselyAndRoundAtTheMidpoint(t *testing.T) {
	s := source(4)
	for range 100000 {
		r := min(max(magnitude(s.num()), 1), uint64(Max-1))
		hi, lo := bits.Mul64(r, r+1)
		// A poor estimate would make root slow, not wrong.
		if e := estimateRoot(hi, lo); e+2 < r || e > r+2 {
			t.Fatalf("the root %d is estimated as %d", r, e)
		}
		if below, above := root(hi, lo), root(hi, lo+1); below != Num(r) || above != Num(r+1) {
			t.Fatalf("the roots on either side of %d.5 are %d and %d", r, below, above)
		}
	}
}
