package replay

import (
	"testing"

	"pgregory.net/rapid"
)

func TestWindowAgreesWithASet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var w Window
		var highest uint64
		seen := map[uint64]bool{}
		step := rapid.OneOf(rapid.Int64Range(-40, 40), rapid.Int64Range(-Size-2, -Size+2), rapid.Int64Range(-2*Size, 2*Size), rapid.Just[int64](1<<40))
		for _, d := range rapid.SliceOfN(step, 50, 300).Draw(t, "steps") {
			n := uint64(max(int64(highest)+d, 0))
			want := n != 0 && !seen[n] && n+Size > highest
			if w.Fresh(n) != want {
				t.Fatalf("Fresh(%d) is %t with the highest at %d", n, !want, highest)
			}
			if want {
				w.Mark(n)
				seen[n], highest = true, max(highest, n)
			}
			for i := range uint64(32) {
				if got := w.Below()>>i&1 != 0; got != seen[highest-1-i] {
					t.Fatalf("bit %d below %d is %t", i, highest, got)
				}
			}
		}
	})
}
