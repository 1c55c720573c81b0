package demo

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestNoWalkLeavesTheGroundOrCrossesTheFountain(t *testing.T) {
	// Whole steps from the centre, so that routes straight through it come up.
	spot := rapid.Custom(func(t *rapid.T) point {
		offset := rapid.Map(rapid.IntRange(-150, 150), func(n int) float64 { return 5 * float64(n) })
		return nearestWalkable(point{fountain.x + offset.Draw(t, "x"), fountain.y + offset.Draw(t, "y")})
	})
	rapid.Check(t, func(t *rapid.T) {
		from, to := spot.Draw(t, "from"), spot.Draw(t, "to")
		w := walk{path: appendRoute([]point{from}, to)}
		if len(w.path) > 16 || w.at(w.start.Add(time.Minute)) != to {
			t.Fatalf("path %v", w.path)
		}
		for elapsed := time.Duration(0); elapsed < w.duration(); elapsed += 10 * time.Millisecond {
			if p := w.at(w.start.Add(elapsed)); !(p.distance(nearestWalkable(p)) < 0.1) {
				t.Fatalf("path %v is at %v after %v", w.path, p, elapsed)
			}
		}
	})
}
