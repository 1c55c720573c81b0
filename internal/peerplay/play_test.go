package peerplay

import (
	"flag"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/referee"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/sim"
)

func TestUnderLossEveryCommandRunsOnceAndInOneOrder(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		r := newRig(t, seed, 2+int(seed%3), 30, 150)
		r.trip, r.jitter, r.loss = r.random.Int64N(120*ms), r.random.Int64N(60*ms), r.random.Float64()*0.4
		r.finish()
		for _, b := range r.bots {
			var ran []string
			for tick, in := range r.bots[0].ticks {
				for _, c := range in.Commands {
					if int(c.Player) == b.place {
						ran = append(ran, fmt.Sprint(c.Args[0]+1, tick))
					}
				}
			}
			var told []string
			for _, n := range b.ran {
				told = append(told, fmt.Sprint(n.ID, n.Tick))
			}
			if len(ran) < 5 || !slices.Equal(ran, told) || !reflect.DeepEqual(b.ticks, r.bots[0].ticks) || b.Player().Stats().Malformed > 0 {
				t.Fatalf("seed %d, place %d: ran %q, told %q, %+v", seed, b.place, ran, told, b.Player().Stats())
			}
		}
		if r.verdict.Basis != referee.Unanimous || r.stalls > 0 {
			t.Errorf("seed %d: %v after %d stalls", seed, r.verdict.Basis, r.stalls)
		}
	}
}

var mishapSeeds = flag.Uint64("mishaps", 12, "how many seeds of mishaps to play")

func TestNoRunOfMishapsGetsAnHonestPlayerBlamed(t *testing.T) {
	t.Parallel()
	for seed := range *mishapSeeds {
		seed += 270 // among these, a player returns before the tick that they had confirmed
		r := newRig(t, seed, 2+int(seed%3), 15, 300)
		r.jitter, r.loss = 40*ms, 0.1
		for range 8 {
			switch b := r.bots[r.random.IntN(len(r.bots))]; r.random.IntN(6) {
			case 0:
				b.stalled = !b.stalled
			case 1, 2:
				b.cut = !b.cut
			case 3:
				b.deaf[r.random.IntN(len(r.bots))] = true
			case 4:
				if !b.closed {
					r.load(b.place, sumgame.Game)
				}
			case 5:
				if b.place > 0 {
					r.leave(b.place)
				}
			}
			r.wait(r.random.Int64N(3 * second))
		}
		for _, b := range r.bots {
			b.stalled, b.cut, b.deaf = false, false, [MaxPlayers]bool{}
		}
		r.finish()
	}
}

func (r *rig) restless() {
	for _, b := range r.bots {
		b.poll = func(tick uint64) { _ = b.Player().SetHeld([]byte{byte(tick + 1), 0, 0}) }
	}
}

func TestALongTripWithEveryInputMispredictedNamesOnlyTheAlteredClient(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, 3, 30, 240)
	r.trip = 150 * ms
	r.load(2, sumgame.Altered(60))
	r.restless()
	r.finish("2 wrong")
	if left := r.bots[0].first(2, sim.Left); left < 60 || left > 120 || r.bots[0].Player().Stats().Rollbacks < 100 {
		t.Errorf("it left on tick %d; %+v", left, r.bots[0].Player().Stats())
	}
}

func TestRollbacksAreSharedEvenly(t *testing.T) {
	t.Parallel()
	for name, skew := range map[string]func(*rig){
		"one starts late": func(r *rig) {
			r.wait(50 * ms)
			r.bots[1].cut = true
			r.wait(800 * ms)
			r.bots[1].cut = false
		},
		"one's clock gains 2%": func(r *rig) { r.bots[1].fast = 50 },
	} {
		r := newRig(t, 1, 2, 30, 600)
		r.trip, r.jitter = 80*ms, 10*ms
		r.restless()
		skew(r)
		r.wait(5 * second)
		var depth [2]int
		frozen := r.bots[0].pace.frozen + r.bots[1].pace.frozen
		for range 2400 {
			r.step()
			for i, b := range r.bots {
				depth[i] += b.Player().Stats().Prediction
			}
		}
		a, b := float64(depth[0])/2400, float64(depth[1])/2400
		t.Logf("%s: the mean depths are %.2f and %.2f", name, a, b)
		if max(a, b)-min(a, b) > 1 || min(a, b) < 1 || frozen != r.bots[0].pace.frozen+r.bots[1].pace.frozen {
			t.Errorf("%s: uneven, or frozen", name)
		}
	}
}

func TestAPlayerWhoStallsFor300TicksIsAwayAndThenCatchesUp(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, 2, 30, 600)
	r.wait(2 * second)
	r.bots[1].stalled = true
	r.wait(10 * second)
	if s := r.bots[0].Player().Stats(); s.Confirmed < 200 || s.Frozen > 110 {
		t.Errorf("the other waited too long: %+v", s)
	}
	r.bots[1].stalled = false
	r.finish()
	if a := r.bots[0]; a.first(1, sim.Away) < 0 || a.ticks[599].Presence[1] != 0 || r.stalls != 1 || a.Player().Stats().Resyncs > 0 {
		t.Errorf("away from %d, %d stalls, %+v", a.first(1, sim.Away), r.stalls, a.Player().Stats())
	}
}

func TestALeaverLeavesOnOneTickThoughThePeersHoldDifferentAmounts(t *testing.T) {
	t.Parallel()
	for _, after := range []int64{0, 100 * ms, 2 * second} {
		r := newRig(t, 1, 4, 30, 120)
		r.wait(after)
		r.bots[0].deaf[3] = true
		if after > second {
			r.wait(200 * ms)
		}
		least, most := r.bots[0].places[3].end, r.bots[1].places[3].end
		r.leave(3)
		r.finish()
		tick := r.bots[0].first(3, sim.Left)
		if after > second && (least >= most || tick < int(most)) || after < second && tick != 0 {
			t.Errorf("left on %d, with %d and %d ticks held", tick, least, most)
		}
		for _, b := range r.bots[:3] {
			if b.first(3, sim.Left) != tick || b.Player().Stats().Resyncs > 0 {
				t.Errorf("place %d saw it on %d, not %d", b.place, b.first(3, sim.Left), tick)
			}
		}
	}
}

func TestAPeerWhoMissedARulingSimulatesAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, 3, 30, 240)
	r.wait(2 * second)
	r.bots[0].cut, r.bots[2].cut = true, true
	r.umpire.Leave(2) // of which neither hears, so they play on
	r.wait(2 * second)
	r.bots[0].cut = false
	r.bots[2].Close()
	if r.finish(); r.bots[0].Player().Stats().Resyncs != 1 || r.bots[1].Player().Stats().Resyncs != 0 {
		t.Errorf("%+v", r.bots[0].Player().Stats())
	}
}

func TestPlayGoesOnWhileNobodyReachesTheServer(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, 2, 30, 900)
	r.wait(second)
	r.bots[0].cut, r.bots[1].cut = true, true
	r.wait(35 * second)
	if s := r.bots[0].Player().Stats(); s.Confirmed != 900 || s.Frozen > 0 || len(r.bots[0].up) > 12 {
		t.Errorf("%+v, with %d reports waiting", s, len(r.bots[0].up))
	}
	r.bots[0].cut, r.bots[1].cut = false, false
	if r.finish(); r.verdict.Basis != referee.Unanimous || r.stalls > 0 {
		t.Errorf("%v after %d stalls", r.verdict.Basis, r.stalls)
	}
}

func TestWithNoLatencyEachTapLandsOnceOnItsTick(t *testing.T) {
	t.Parallel()
	for _, rate := range []int{15, 30, 60} {
		r := newRig(t, 1, 2, rate, 90)
		r.trip = 0
		b := r.bots[1]
		b.poll = func(tick uint64) {
			if _ = b.Player().SetHeld(make([]byte, 3)); tick%7 == 0 {
				_ = b.Player().SetHeld([]byte{0, 0, 1})
				b.command(sumgame.Attack)
			}
		}
		r.finish()
		for tick, in := range r.bots[0].ticks {
			taps := len(slices.DeleteFunc(in.Commands, func(c sim.Command) bool { return c.Player != 1 }))
			if taps != int(in.Held[5]) || (taps == 1) != (tick%7 == 0) {
				t.Fatalf("%d Hz, tick %d: %d commands, held %v", rate, tick, taps, in.Held)
			}
		}
	}
}

func TestInputDelayFollowsTheRoundTripAndNothingFreezes(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, 2, 30, 400)
	var delays []int
	for _, r.trip = range []int64{10 * ms, 125 * ms, 200 * ms, 10 * ms} {
		r.wait(3 * second)
		delays = append(delays, r.bots[0].Player().Stats().Delay)
	}
	if r.finish(); delays[0] != 1 || delays[2] < 2 || delays[3] != 1 || r.bots[0].Player().Stats().Frozen > 0 {
		t.Errorf("delays %v, %+v", delays, r.bots[0].Player().Stats())
	}
}

func TestCommandsBeyondTheBudgetAreDroppedByTheirOwner(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, 2, 30, 3*blockTicks)
	b := r.bots[1]
	b.poll = func(uint64) {
		for range 4 {
			if _, err := b.Player().Command(sumgame.Potion, [4]int64{1 << 62, -1 << 62, 1 << 61, 1 << 60}); err == nil {
				b.given++
			}
		}
	}
	if r.finish(); len(b.ran) != 3*blockCommands || r.bots[0].Player().Stats().Malformed > 0 {
		t.Errorf("%d commands ran", len(b.ran))
	}
}

func TestAnAppThatKeepsReloadingIsRemoved(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, 2, 15, 300)
	for range maxReturns + 1 {
		r.wait(second)
		r.load(1, sumgame.Game)
	}
	r.finish("1 unsteady")
}

func TestAMatchThatAllHaveLeftIsAbandoned(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, 2, 30, 0)
	r.wait(2 * second)
	r.leave(0)
	r.leave(1)
	if r.wait(second); r.verdict.Ending != lockstep.Abandoned || r.verdict.Ticks == 0 {
		t.Errorf("%+v", r.verdict)
	}
}
