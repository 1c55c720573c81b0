//go:build !race

package fight_test

import (
	"testing"

	"github.com/evenstep/evenstep/examples/demo/fight"
)

func TestRollingBackAndSteppingAllocateNothing(t *testing.T) {
	r := open(t, terrain(1, 10, 12)).withBots(1)
	var start, snapshot fight.Arena
	plan := r.match.Plan()
	plan.Snapshot(&start, r.Arena)
	played := r.record(400)
	allocations := testing.AllocsPerRun(1, func() {
		plan.Restore(r.Arena, &start)
		for _, tick := range played {
			if _, err := r.match.Step(tick); err != nil {
				t.Fatal(err)
			}
			plan.Snapshot(&snapshot, r.Arena)
		}
	})
	equal(t, "allocations", allocations, 0)
}
