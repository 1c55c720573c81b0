package grid_test

import (
	"slices"
	"testing"

	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/grid"
)

// After the rollback the map has seen as many changes as before it, but other
// ones, which would fool a cache that counted them.
func TestJoinerBySnapshotGetsTheSamePathAndHash(t *testing.T) {
	type state struct {
		Level grid.Map
		Path  []grid.Cell
	}
	plan, err := sim.NewPlan[state]()
	if err != nil {
		t.Fatal(err)
	}
	var veteran, saved, joiner state
	if veteran.Level, err = grid.New(5, 3); err != nil {
		t.Fatal(err)
	}
	walk := func(f *grid.Finder, s *state) {
		s.Path, _ = f.Path(s.Path[:0], &s.Level, grid.Cell{X: 0, Y: 1}, grid.Cell{X: 4, Y: 1})
	}
	var used grid.Finder
	veteran.Level.SetBlocked(grid.Cell{X: 2, Y: 1}, true)
	plan.Snapshot(&saved, &veteran)
	veteran.Level.SetBlocked(grid.Cell{X: 2, Y: 0}, true)
	walk(&used, &veteran)
	plan.Restore(&veteran, &saved)
	veteran.Level.SetBlocked(grid.Cell{X: 2, Y: 2}, true)
	if err := plan.Decode(&joiner, plan.Encode(nil, &veteran)); err != nil {
		t.Fatal(err)
	}

	walk(&used, &veteran)
	walk(new(grid.Finder), &joiner)
	want := []grid.Cell{{X: 0, Y: 1}, {X: 1, Y: 0}, {X: 3, Y: 0}, {X: 4, Y: 1}}
	if !slices.Equal(veteran.Path, want) || plan.Hash(&veteran) != plan.Hash(&joiner) {
		t.Errorf("the veteran walks %v and the joiner %v, want %v", veteran.Path, joiner.Path, want)
	}
}
