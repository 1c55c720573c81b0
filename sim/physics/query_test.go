package physics_test

import (
	"math"
	"slices"
	"testing"

	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/physics"
)

func TestOverlapAgreesWithTheReference(t *testing.T) {
	forSeeds(t, 10000, func(d dice) {
		var w physics.World
		a, b, at := d.tallShape(), d.tallShape(), v3(d.in(-3, 3), d.in(-3, 3), d.in(-3, 3))
		w.Add(physics.Body{Shape: b})
		g := gap(a, at, b, fixed.Vec3{})
		if got := len(w.Overlap(nil, a, at, physics.Filter{})) > 0; math.Abs(g) > 1e-7 && got != (g < 0) {
			t.Fatalf("overlap is %v at a gap of %g", got, g)
		}
	})
}

func TestSweepStopsAtTheFirstTouch(t *testing.T) {
	hits := 0
	forSeeds(t, 2500, func(d dice) {
		var w physics.World
		a, b := d.tallShape(), d.tallShape()
		w.Add(physics.Body{Shape: b})
		from, tolerance := v3(d.in(-8, 8), d.in(-8, 8), d.in(-4, 4)), 1e-6
		if d.IntN(4) == 0 {
			from, tolerance = from.Scale(10000*one), physics.Skin.Float64()/8
		}
		by := v3(d.in(-3, 3), d.in(-3, 3), d.in(-3, 3)).Sub(from).Scale(num(d.in(0.5, 2)))

		hit, found := w.Sweep(a, from, by, physics.Filter{})
		free := one
		if found {
			hits++
			free = hit.Fraction
			g := gap(a, hit.Position, b, fixed.Vec3{})
			if g > tolerance || free > 0 && g < -tolerance {
				t.Fatalf("%+v is at a gap of %g", hit, g)
			}
			if out := gap(a, hit.Position.Add(hit.Normal), b, fixed.Vec3{}); free > 0 && out < 0.99 {
				t.Fatalf("one along the normal of %+v the gap is %g", hit, out)
			}
			if free == 0 {
				return
			}
		}
		// The gap is convex along a line, so thirds close in on its least.
		at := func(f fixed.Num) float64 { return gap(a, from.Add(by.Scale(f)), b, fixed.Vec3{}) }
		lo, hi := fixed.Num(0), free
		for range 40 {
			if third := (hi - lo) / 3; at(lo+third) < at(hi-third) {
				hi -= third
			} else {
				lo += third
			}
		}
		if g := at(lo); g < -tolerance {
			t.Fatalf("passed through at %v, a gap of %g; found %v", lo.Float64(), g, found)
		}
	})
	if hits < 500 || hits > 2000 {
		t.Errorf("%d hits is too one-sided to prove much", hits)
	}
}

func TestQueriesFilterAndBreakTiesByID(t *testing.T) {
	var w physics.World
	tile := physics.Box(one, one).WithHeight(one)
	zone := w.Add(physics.Body{Shape: tile, Position: v3(2, 0, 0), Trigger: true})
	upper := w.Add(physics.Body{Shape: tile, Position: v3(5, 0.5, 0), Layer: 3})
	lower := w.Add(physics.Body{Shape: tile, Position: v3(5, -0.5, 0)})
	for _, c := range []struct {
		filter physics.Filter
		z      float64
		want   physics.ID
	}{
		{physics.Filter{}, 0, upper}, // along the seam
		{physics.Filter{}, 1, 0},
		{physics.Filter{Skip: upper}, 0, lower},
		{physics.Filter{Ignores: physics.Layer(3).Set()}, 0, lower},
		{physics.Filter{Triggers: true}, 0, zone},
	} {
		if hit, _ := w.Ray(v3(0, 0, c.z), v3(9, 0, 0), c.filter); hit.Body != c.want {
			t.Errorf("%+v: hit %d", c, hit.Body)
		}
	}
	if got := w.Overlap(nil, physics.Circle(9*one), fixed.Vec3{}, physics.Filter{}); !slices.Equal(got, []physics.ID{upper, lower}) {
		t.Errorf("overlapped %v", got)
	}
	if got := w.Overlap(nil, tile, v3(6, 0, 0), physics.Filter{}); got != nil {
		t.Errorf("touching overlapped %v", got)
	}
	if hit, _ := w.Ray(fixed.Vec3{}, v3(9e6, 0, 0), physics.Filter{}); hit.Fraction != num(4.5/9e6) {
		t.Errorf("a ray beyond the limit gave %+v", hit)
	}
}

func TestPolygonRefusesWhatIsNotConvex(t *testing.T) {
	for name, corners := range map[string][]fixed.Vec2{
		"two":      {v2(0, 0), v2(1, 0)},
		"nine":     make([]fixed.Vec2, 9),
		"in line":  {v2(0, 0), v2(1, 1), v2(2, 2)},
		"repeated": {v2(0, 0), v2(1, 0), v2(0, 1), v2(1, 0)},
		"dented":   {v2(0, 0), v2(4, 0), v2(1, 1), v2(0, 4)},
		"huge":     {v2(0, 0), v2(20000, 0), v2(0, 1)},
	} {
		if _, err := physics.Polygon(corners...); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}
