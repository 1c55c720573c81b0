package physics

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/evenstep/evenstep/sim/fixed"
)

func TestBroadPhaseFindsWhatAllPairsDo(t *testing.T) {
	position := rapid.Custom(func(t *rapid.T) fixed.Vec3 {
		n := rapid.Int64Range(-40, 40)
		return fixed.Vec3{X: fixed.Ratio(n.Draw(t, "x"), 2), Y: fixed.Ratio(n.Draw(t, "y"), 2)}
	})
	var reused tree
	rapid.Check(t, func(t *rapid.T) {
		var w World
		for i, at := range rapid.SliceOfN(position, 0, 70).Draw(t, "bodies") {
			w.Add(Body{Shape: Box(fixed.FromInt(i%9), fixed.FromInt(i%4)), Position: at})
		}
		reused.build(w.bodies)
		for i := range w.bodies {
			w.bodies[i].Position = position.Draw(t, "moved")
			p := w.bodies[i].prism()
			reused.move(int32(i), p.bounds())
			var want []int32
			for j := range w.bodies {
				if q := w.bodies[j].prism(); q.bounds().meets(p.bounds()) {
					want = append(want, int32(j))
				}
			}
			if got := reused.find(nil, p.bounds()); !slices.Equal(got, want) {
				t.Fatalf("found %v, want %v", got, want)
			}
		}
	})
}
