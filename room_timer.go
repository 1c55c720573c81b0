package evenstep

import (
	"time"

	"github.com/evenstep/evenstep/internal/metrics"
)

// maxCatchUp is how many runs a repeating timer makes up for after a delay.
// Beyond that it skips, so that an overloaded room does not fall ever further
// behind.
const maxCatchUp = 4

// A Timer calls a function on its room's loop. It stops when the room closes.
type Timer struct {
	room    *Room
	fn      func()
	timer   *time.Timer
	due     time.Duration
	period  time.Duration   // 0 if it fires once
	skipped metrics.Counter // set for the tick
}

// After calls fn once, after d.
func (r *Room) After(d time.Duration, fn func()) *Timer { return r.startTimer(d, 0, fn) }

// Every calls fn once a period, without drift. The period is at least 1 ms.
func (r *Room) Every(period time.Duration, fn func()) *Timer {
	period = max(period, time.Millisecond)
	return r.startTimer(period, period, fn)
}

func (r *Room) startTimer(d, period time.Duration, fn func()) *Timer {
	t := &Timer{room: r, fn: fn, due: r.srv.now() + d, period: period}
	if !r.shutting {
		r.timers[t] = struct{}{}
		t.timer = time.AfterFunc(soonest(d), func() { r.loop.Post((*firing)(t)) })
	}
	return t
}

// soonest keeps a timer from being due when it is set. Under testing/synctest,
// Go 1.26 runs such a timer on the caller, which can crash the race detector.
func soonest(d time.Duration) time.Duration { return max(d, 1) }

// Stop makes sure that the function is not called again. Call it on the loop.
// It does nothing on a nil Timer.
func (t *Timer) Stop() {
	if t != nil && t.timer != nil {
		t.timer.Stop()
		t.timer = nil
		delete(t.room.timers, t)
	}
}

type firing Timer

func (f *firing) Run() {
	t := (*Timer)(f)
	if t.timer == nil {
		return // stopped after it had fired
	}
	if t.period == 0 {
		t.Stop()
	}
	t.room.game(t.fn)
	if t.timer == nil {
		return
	}
	now := t.room.srv.now()
	t.due += t.period
	behind := int64((now - t.due) / t.period)
	if t.skipped != nil {
		t.room.srv.overload.noteTick(t.period, behind, len(t.room.members))
	}
	if behind > maxCatchUp {
		t.due += time.Duration(behind) * t.period
		if t.skipped != nil {
			t.skipped.Add(float64(behind))
		}
	}
	t.timer.Reset(soonest(t.due - now))
}
