package sim_test

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/evenstep/evenstep/sim"
)

func TestRandIsFrozen(t *testing.T) {
	r := sim.NewRand(1234567)
	for _, want := range []uint64{6457827717110365317, 3203168211198807973, 9817491932198370423} {
		if got := r.Uint64(); got != want {
			t.Fatalf("got %d, and SplitMix64 gives %d", got, want)
		}
	}
	fork, deck := r.Fork(), []int32{1, 2, 3, 4, 5}
	sim.Shuffle(&r, deck)
	if got := append(deck, r.Below(1000), r.Range(-50, 50), fork.Below(1000)); !slices.Equal(got, []int32{3, 1, 4, 2, 5, 437, 32, 833}) {
		t.Errorf("drew %#v", got)
	}
}

func TestRangesHoldForAnyBounds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := sim.NewRand(rapid.Uint64().Draw(t, "seed"))
		lo, hi := rapid.Int64().Draw(t, "lo"), rapid.Int64().Draw(t, "hi")
		if got := sim.Between(&r, lo, hi); got < lo || got > max(lo, hi) {
			t.Fatalf("drew %d", got)
		}
		if got := sim.Between(&r, int8(lo), int8(hi)); got < int8(lo) || got > max(int8(lo), int8(hi)) {
			t.Fatalf("drew the int8 %d", got)
		}
		if r.Below(0) != 0 || r.Below(-1) != 0 || r.Chance(0, 5) || !r.Chance(5, 5) || r.Chance(1, 0) {
			t.Fatal("a certain outcome did not come")
		}
		if twin := r; sim.Between[uint64](&r, 0, math.MaxUint64) != twin.Uint64() {
			t.Fatal("the full range is not a plain draw")
		}
	})
}

func TestDrawsAreUnbiased(t *testing.T) {
	var r sim.Rand
	var low, thirds int
	orders := map[[3]int8]int{}
	for range 30000 {
		// Over this range a remainder favours the lowest third, and a product
		// without rejection the multiples of 3, each to one draw in two.
		n := sim.Between[uint64](&r, 0, 3<<62-1)
		if n < 1<<62 {
			low++
		}
		if n%3 == 0 {
			thirds++
		}
		deck := [3]int8{1, 2, 3}
		sim.Shuffle(&r, deck[:])
		orders[deck]++
	}
	if min(low, thirds) < 9700 || max(low, thirds) > 10300 || len(orders) != 6 {
		t.Errorf("%d low, %d multiples of 3, %d orders", low, thirds, len(orders))
	}
	for order, n := range orders {
		if n < 4750 || n > 5250 {
			t.Errorf("%v came %d times", order, n)
		}
	}
}
