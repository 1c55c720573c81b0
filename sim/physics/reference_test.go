package physics_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/physics"
)

const one = fixed.One

func num(f float64) fixed.Num       { return fixed.Num(math.Round(f * (1 << 32))) }
func v2(x, y float64) fixed.Vec2    { return fixed.Vec2{X: num(x), Y: num(y)} }
func v3(x, y, z float64) fixed.Vec3 { return fixed.Vec3{X: num(x), Y: num(y), Z: num(z)} }

// dice draws the cases of a property. Half of its numbers are round, since
// geometry goes wrong where things line up.
type dice struct{ *rand.Rand }

func forSeeds(t *testing.T, n uint64, property func(dice)) {
	t.Helper()
	var seed uint64
	defer func() {
		if t.Failed() {
			t.Logf("seed %d", seed)
		}
	}()
	for seed = range n {
		property(dice{rand.New(rand.NewPCG(seed, 1))})
	}
}

func (d dice) in(lo, hi float64) float64 {
	f := lo + d.Float64()*(hi-lo)
	if d.IntN(2) == 0 {
		return min(max(math.Round(f*2)/2, lo), hi)
	}
	return f
}

func (d dice) point(r float64) fixed.Vec2 { return v2(d.in(-r, r), d.in(-r, r)) }

// shape lies within 3 of its position.
func (d dice) shape() physics.Shape {
	switch d.IntN(5) {
	case 0:
		return physics.Circle(num(d.in(0, 2)))
	case 1:
		return physics.Box(num(d.in(0, 4)), num(d.in(0, 4)))
	case 2:
		return physics.Box(num(d.in(0, 4)), num(d.in(0, 4))).Rotated(fixed.Turn / 12 * fixed.Angle(d.IntN(12)))
	case 3:
		return physics.Capsule(d.point(1.4), d.point(1.4), num(d.in(0, 1)))
	}
	corners := make([]fixed.Vec2, 3+d.IntN(6))
	for i := range corners {
		sin, cos := math.Sincos((float64(i) + d.Float64()*0.9) * 2 * math.Pi / float64(len(corners)))
		corners[i] = v2(2*cos, sin)
	}
	d.Shuffle(len(corners), func(i, j int) { corners[i], corners[j] = corners[j], corners[i] })
	s, err := physics.Polygon(corners...)
	if err != nil {
		panic(err)
	}
	return s
}

func (d dice) tallShape() physics.Shape { return d.shape().WithHeight(num(max(d.in(-1, 4), 0))) }

// gap is the reference, in floats and by brute force: the least distance that a
// must move to touch b, negative if they overlap. Along any direction the gap
// between their shadows is no greater, and along the best it is equal; the best
// is an edge's normal or joins two corners.
func gap(a physics.Shape, atA fixed.Vec3, b physics.Shape, atB fixed.Vec3) float64 {
	corners := func(s physics.Shape, at fixed.Vec3) (out []complex128) {
		for _, c := range s.Core(nil) {
			out = append(out, complex((c.X+at.X-atA.X).Float64(), (c.Y+at.Y-atA.Y).Float64()))
		}
		return out
	}
	as, bs := corners(a, atA), corners(b, atB)
	best := math.Inf(-1)
	try := func(dir complex128) {
		length := math.Hypot(real(dir), imag(dir))
		if length == 0 {
			return
		}
		least := math.Inf(1)
		for _, p := range as {
			for _, q := range bs {
				least = min(least, (real(p-q)*real(dir)+imag(p-q)*imag(dir))/length)
			}
		}
		best = max(best, least)
	}
	try(1)
	for i, p := range as {
		try((as[(i+1)%len(as)] - p) * 1i)
		for _, q := range bs {
			try(p - q)
		}
	}
	for i, q := range bs {
		try((bs[(i+1)%len(bs)] - q) * -1i)
	}
	best -= (a.Radius() + b.Radius()).Float64()
	if a.Height() > 0 && b.Height() > 0 {
		best = max(best, (atA.Z - atB.Z - b.Height()).Float64(), (atB.Z - atA.Z - a.Height()).Float64())
	}
	return best
}
