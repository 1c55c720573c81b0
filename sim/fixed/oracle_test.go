package fixed

import (
	"math"
	"math/big"
	"testing"
)

// source is SplitMix64, written out because the golden hashes must not depend
// on anyone else's generator.
type source uint64

func (s *source) next() uint64 {
	*s += 0x9e3779b97f4a7c15
	z := uint64(*s)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

var edges = []Num{
	0, 1, -1, 2, -2, 3, Half - 1, Half, Half + 1, -Half, One - 1, One, One + 1, -One + 1, -One, -One - 1,
	One + Half, -One - Half, 2 * One, -2 * One, 3 * One, 10 * One, 46340 * One, 46341 * One, -46341 * One,
	1 << 47, 1 << 48, 1<<62 - 1, 1 << 62, -1 << 62, Max - One, Max - Half, Max - 1, Max, Min + 1, Min, math.MinInt64,
}

// num is an edge one time in eight, and otherwise of any size with equal odds.
func (s *source) num() Num {
	kind := s.next()
	if kind&7 == 0 {
		return edges[kind>>8%uint64(len(edges))]
	}
	return Num(s.next()) >> (kind >> 8 & 63)
}

// within is uniform between -2^n and 2^n.
func (s *source) within(n uint) Num { return Num(s.next()) >> (31 - n) }

func (s *source) angle() Angle { return Angle(s.num()) }
func (s *source) vec2() Vec2   { return Vec2{s.num(), s.num()} }
func (s *source) vec3() Vec3   { return Vec3{s.num(), s.num(), s.num()} }
func (s *source) point() Vec3  { return Vec3{s.within(6), s.within(6), s.within(6)} }

func (s *source) rotation() Quat {
	return Quat{s.within(0), s.within(0), s.within(0), s.within(0)}.Normalize()
}

// pairs gives every pair of edges, and n more.
func pairs(n int) func(func(a, b Num) bool) {
	return func(yield func(a, b Num) bool) {
		for _, a := range edges {
			for _, b := range edges {
				if !yield(a, b) {
					return
				}
			}
		}
		s := source(1)
		for range n {
			if !yield(s.num(), s.num()) {
				return
			}
		}
	}
}

// The references work in 256 bits, which holds every sum of products exactly.
func blank() *big.Float              { return new(big.Float).SetPrec(256) }
func integer(n int64) *big.Float     { return blank().SetInt64(n) }
func exact(a Num) *big.Float         { return shift(integer(int64(a)), -32) }
func add(a, b *big.Float) *big.Float { return blank().Add(a, b) }
func sub(a, b *big.Float) *big.Float { return blank().Sub(a, b) }
func mul(a, b *big.Float) *big.Float { return blank().Mul(a, b) }
func quo(a, b *big.Float) *big.Float { return blank().Quo(a, b) }
func times(a, b Num) *big.Float      { return mul(exact(a), exact(b)) }
func sqrt(a *big.Float) *big.Float   { return blank().Sqrt(a) }

func shift(a *big.Float, n int) *big.Float { return blank().SetMantExp(a, n) }

// nearest rounds halves away from zero, and saturates.
func nearest(x *big.Float) Num {
	n, _ := add(shift(x, 32), shift(integer(int64(x.Sign())), -1)).Int64()
	return max(Num(n), Min)
}

// divided is nearest(a/b), with the package's rule for zero.
func divided(a, b *big.Float) Num {
	if b.Sign() == 0 {
		return Num(a.Sign()) * Max
	}
	return nearest(quo(a, b))
}

// stepsOff returns how far got is from want, once that has saturated.
func stepsOff(got Num, want *big.Float) float64 {
	if n := nearest(want); n == Max || n == Min {
		want = exact(n)
	}
	off, _ := shift(sub(exact(got), want), 32).Float64()
	return math.Abs(off)
}

// series sums terms, each made from the one before, until they vanish.
func series(term *big.Float, ratio func(n int64) *big.Float) *big.Float {
	sum := term
	for n := int64(1); term.Sign() != 0 && term.MantExp(nil) > -110; n++ {
		term = mul(term, ratio(n))
		sum = add(sum, term)
	}
	return sum
}

func bigAtan(x *big.Float) *big.Float {
	for range 3 {
		x = quo(x, add(integer(1), sqrt(add(integer(1), mul(x, x)))))
	}
	square := mul(x, x)
	return shift(series(x, func(n int64) *big.Float { return quo(mul(square, integer(1-2*n)), integer(2*n+1)) }), 3)
}

func bigAtanh(x *big.Float) *big.Float {
	square := mul(x, x)
	return series(x, func(n int64) *big.Float { return quo(mul(square, integer(2*n-1)), integer(2*n+1)) })
}

var (
	bigTurn = shift(bigAtan(integer(1)), 3)
	bigLn2  = shift(bigAtanh(quo(integer(1), integer(3))), 1)
)

func bigSin(turns *big.Float) *big.Float {
	whole, _ := turns.Int64()
	x := mul(sub(turns, integer(whole)), bigTurn)
	square := mul(x, x)
	return series(x, func(n int64) *big.Float { return quo(square, integer(-2*n*(2*n+1))) })
}

// bigAtan2 returns turns.
func bigAtan2(y, x *big.Float) *big.Float {
	if x.Sign() == 0 {
		return shift(integer(int64(y.Sign())), -2)
	}
	turns := quo(bigAtan(quo(y, x)), bigTurn)
	switch {
	case x.Sign() > 0:
		return turns
	case y.Sign() < 0:
		return sub(turns, exact(Half))
	}
	return add(turns, exact(Half))
}

func bigLog(x *big.Float) *big.Float {
	exp := x.MantExp(nil)
	m := shift(x, -exp)
	return add(mul(integer(int64(exp)), bigLn2), shift(bigAtanh(quo(sub(m, integer(1)), add(m, integer(1)))), 1))
}

func bigExp(x *big.Float) *big.Float {
	doublings, _ := quo(x, bigLn2).Int64()
	if doublings < -100 || doublings > 100 {
		return shift(integer(1), 100*x.Sign())
	}
	x = sub(x, mul(integer(doublings), bigLn2))
	return shift(series(integer(1), func(n int64) *big.Float { return quo(x, integer(n)) }), int(doublings))
}

func same[T comparable](t *testing.T, got, want T, what string, inputs ...any) {
	if got != want {
		t.Helper()
		t.Fatalf("%s of %#v is %#v, want %#v", what, inputs, got, want)
	}
}

func within(t *testing.T, steps float64, got Num, want *big.Float, what string, inputs ...any) {
	if off := stepsOff(got, want); off > steps {
		t.Helper()
		t.Fatalf("%s of %#v is %v, %g steps from %.14f; at most %g allowed", what, inputs, got, off, want, steps)
	}
}
