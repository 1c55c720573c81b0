package main

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"github.com/evenstep/evenstep/bench/internal/offline"
	"github.com/evenstep/evenstep/internal/worldpack"
)

const ticksPerSecond = int(time.Second / tick)

// withoutCollector keeps the garbage of the walkers, who share this process,
// out of the core's time.
func withoutCollector() (restore func()) {
	before := debug.SetGCPercent(-1)
	return func() { debug.SetGCPercent(before) }
}

func measureGrowth(o options, s summary) (string, error) {
	const ticks = ticksPerSecond
	var failure error
	side := func(players int) func() float64 {
		w := offline.New(players, false)
		_, err := w.Run(2*ticksPerSecond, cpuClock) // until all walk
		failure = errors.Join(failure, err)
		return func() (micros float64) {
			moves := w.Moves()
			defer withoutCollector()()
			runtime.GC()
			spent, err := w.Run(ticks, cpuClock)
			micros, failure = spent.Seconds()*1e6/float64(ticks), errors.Join(failure, err)
			// A small map is mostly edge.
			if seen, _ := w.InView(); players >= 2000 && (seen < 50 || seen > 60) || w.Moves()-moves < players/4 {
				failure = fmt.Errorf("%d players had %.1f in view, and %d new paths in a second", players, seen, w.Moves()-moves)
			}
			return micros
		}
	}
	large, small, ratios := pair{evenstep: side(10 * o.players), baseline: side(o.players)}.measure(o.rounds)
	s.put("tenfold_growth", ratios)
	s.put("core_tick_us", small)
	s.put("tenfold_core_tick_us", large)
	return fmt.Sprintf("a tick of the core takes %.0f µs for %d players and %.0f µs for %d: %s",
		median(small), o.players, median(large), 10*o.players, times(ratios)), failure
}

func times(ratios []float64) string {
	return fmt.Sprintf("× %.2f (%.2f to %.2f)", median(ratios), slices.Min(ratios), slices.Max(ratios))
}

// measureCrowd finds the most that any viewer was sent in any whole second.
func measureCrowd(o options, s summary) (string, error) {
	const seconds = 4
	players := o.players / 2
	w := offline.New(players, true)
	bytes, updates := make([]int, players), make([]int, players)
	var update worldpack.Update
	w.OnUpdate = func(player int, packed []byte) {
		update.Parse(packed) // the walker reports a failure
		bytes[player], updates[player] = bytes[player]+len(packed), updates[player]+len(update.Changes)
	}
	var mostBytes, mostUpdates int
	var spent time.Duration
	for range seconds {
		var err error
		if spent, err = w.Run(ticksPerSecond, cpuClock); err != nil {
			return "", err
		}
		mostBytes, mostUpdates = max(mostBytes, slices.Max(bytes)), max(mostUpdates, slices.Max(updates))
		clear(bytes)
		clear(updates)
	}
	_, least := w.InView()
	share := max(float64(mostBytes)/w.Config.Bytes, float64(mostUpdates)/w.Config.Updates) / float64(ticksPerSecond)
	tickMs := spent.Seconds() * 1e3 / float64(ticksPerSecond)
	s.put("crowd_budget_share", []float64{share})
	s.put("crowd_least_in_view", []float64{float64(least)})
	s.put("crowd_core_tick_ms", []float64{tickMs})
	return fmt.Sprintf("of %d on one spot, none got over %d bytes or %d updates in a second, %.3f of the budget; all saw %d or more; a tick took %.1f ms",
		players, mostBytes, mostUpdates, share, least, tickMs), nil
}
