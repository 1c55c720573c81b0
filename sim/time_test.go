package sim_test

import (
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/fixed"
)

func TestATimerFiresOnceOnItsTick(t *testing.T) {
	var timer sim.Timer
	timer.Start(3)
	for i, ticks := range []int32{1, 0, -5, 1, 4, 1} {
		if timer.Advance(ticks) != (i == 4) || timer.Running() != (i < 4) {
			t.Fatalf("step %d: %d left", i, timer.Left())
		}
	}
	timer.Start(1)
	if timer.Stop(); timer.Advance(1) {
		t.Error("a stopped timer fired")
	}
}

func TestTimersFireByTimeAndThenByAge(t *testing.T) {
	var q sim.Timers[string]
	q.After(4, "a")
	pulse := q.Every(2, "p")
	q.After(4, "b")
	q.After(0, "c")
	doomed := q.After(4, "x")
	var got string
	for i, ticks := range []int32{1, 1, 1, 1, 4} {
		got += " " + strconv.Itoa(i)
		q.Advance(ticks)
		for _, v := range q.Due() {
			if got += v; v == "b" {
				q.Cancel(doomed)
				q.After(0, "n")
			}
		}
	}
	if got != " 0c 1p 2 3apb 4npp" || !q.Cancel(pulse) || q.Cancel(pulse) || q.Len() != 0 {
		t.Errorf("fired %q, with %d left", got, q.Len())
	}
}

func TestAClockFreezesAndSlowsExactly(t *testing.T) {
	var c sim.Clock
	var got []int32
	var scales []fixed.Num
	step := func(n int) {
		for range n {
			got, scales = append(got, c.Step()), append(scales, c.Scale())
		}
	}
	c.SetSpeed(1, 3, 6)
	step(2)
	c.Freeze(2)
	c.Freeze(1)
	step(7)
	for range 4 {
		c.SetSpeed(1, 2, 1)
		step(1)
	}
	if !slices.Equal(got, []int32{0, 0, 0, 0, 1, 0, 0, 1, 1, 0, 1, 0, 1}) || scales[0] != fixed.One/3 || scales[2] != 0 || scales[8] != fixed.One {
		t.Errorf("ticks %v, scales %v", got, scales)
	}
}

func TestEachCueFiresOnceAndInOrderAtAnyPace(t *testing.T) {
	cues := []sim.Cue{
		{Frame: 7, Kind: 4}, {Frame: 0, Kind: 1}, {Frame: 4, Kind: 2}, {Frame: 4, Kind: 3},
		{Frame: 9, Kind: 5}, {Frame: 10, Kind: 6}, {Frame: -1, Kind: 7},
	}
	rapid.Check(t, func(t *rapid.T) {
		var line sim.Timeline
		var fired []uint16
		var open bool
		var played int32
		line.Play(10)
		for _, n := range append(rapid.SliceOf(rapid.Int32Range(0, 5)).Draw(t, "pace"), 10, 1) {
			line.Advance(n)
			for c := range line.Cues(cues) {
				if fired = append(fired, c.Kind); c.Frame < played || c.Frame >= played+n || !line.Reached(c.Frame) {
					t.Fatalf("%v fired in %d frames from %d", c, n, played)
				}
			}
			played += n
			if played == 5 && !line.Within(4, 5) || played <= 4 && line.Within(4, 5) || played-n > 6 && line.Within(4, 5) {
				t.Fatalf("the window is wrong after %d frames", played)
			}
			open = open || line.Within(4, 5)
		}
		if !slices.Equal(fired, []uint16{1, 2, 3, 4, 5}) || !open || line.Playing() {
			t.Fatalf("fired %v, window seen %v, playing %v", fired, open, line.Playing())
		}
	})
}

func TestACancelledMoveFiresNoMoreCues(t *testing.T) {
	var line sim.Timeline
	line.Play(5)
	line.Advance(5)
	fired := 0
	for range line.Cues([]sim.Cue{{Frame: 1}, {Frame: 1}, {Frame: 2}}) {
		fired++
		line.Play(5)
	}
	if fired != 1 || line.Frame() != -1 {
		t.Errorf("%d cues fired, and the new move is at %d", fired, line.Frame())
	}
}

func TestHitStopInTwoPassesEndsTogether(t *testing.T) {
	for attacker := range 2 {
		var clocks [2]sim.Clock
		for tick := range 9 {
			got := [2]int32{clocks[0].Step(), clocks[1].Step()}
			want := [2]int32{1, 1}
			if tick > 2 && tick <= 6 {
				want = [2]int32{}
			}
			if got != want {
				t.Errorf("attacker %d, tick %d: the clocks gave %v", attacker, tick, got)
			}
			if tick == 2 {
				clocks[attacker].Freeze(4)
				clocks[1-attacker].Freeze(4)
			}
		}
	}
}
