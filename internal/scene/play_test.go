//go:build !race

package scene

import (
	"os"
	"strings"
	"testing"
)

func start(t *testing.T) *playback {
	t.Helper()
	p, err := newPlayback()
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestSceneIsLivelyAndGivesThePinnedHash(t *testing.T) {
	golden, err := os.ReadFile("testdata/hash")
	if err != nil {
		t.Fatal(err)
	}
	p := start(t)
	if err := p.play(); err != nil {
		t.Fatal(err)
	}
	if want := strings.TrimSpace(string(golden)); p.hash() != want {
		t.Errorf("the hash is %s, not %s; if a result of the kit changed, raise sim.KitVersion and pin the new hash", p.hash(), want)
	}
	for kind, n := range p.events {
		if n < 10 {
			t.Errorf("only %d events of kind %d, so the hash says little about them", n, kind)
		}
	}
	for id, b := range p.match.State.World.All() {
		if at := b.Position; !b.Trigger && (at.X < 0 || at.X > width*one || at.Y < 0 || at.Y > height*one) {
			t.Errorf("body %d left the arena for %v", id, at)
		}
	}
}

// The first pass grows the slices. The second is counted whole, since an average
// would round a rare allocation down to none.
func TestSceneAllocatesNothingOnceWarm(t *testing.T) {
	p := start(t)
	plan, state, dice := p.match.Plan(), &p.match.State, p.dice
	var first Arena
	plan.Snapshot(&first, state)
	if n := testing.AllocsPerRun(1, func() {
		plan.Restore(state, &first)
		p.dice, p.tick.Number = dice, 0
		clear(p.tick.Players)
		for range 1000 {
			if err := p.step(); err != nil {
				t.Fatal(err)
			}
		}
	}); n != 0 {
		t.Errorf("%v allocations in 1,000 ticks", n)
	}
}
