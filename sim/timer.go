package sim

import (
	"cmp"
	"iter"
	"slices"
)

// Timer is one countdown in ticks, such as a cooldown. The zero value is stopped.
type Timer struct{ left int32 }

// Start makes the timer fire once that many ticks, at least 1, have passed.
func (t *Timer) Start(ticks int32) { t.left = max(ticks, 1) }

// Stop ends the countdown without firing.
func (t *Timer) Stop() { t.left = 0 }

// Running reports whether the timer has yet to fire.
func (t Timer) Running() bool { return t.left > 0 }

// Left returns the ticks until the timer fires, or 0 if it is stopped.
func (t Timer) Left() int32 { return t.left }

// Advance lets ticks pass, 1 or what a Clock's Step returned, and reports
// whether the timer fired.
func (t *Timer) Advance(ticks int32) bool {
	if ticks <= 0 || t.left <= 0 {
		return false
	}
	t.left = max(t.left-ticks, 0)
	return t.left == 0
}

// A TimerID names a timer of one Timers. The zero value names none.
type TimerID uint64

// Timers schedules values for later ticks. It holds data where other engines
// hold callbacks, as a closure cannot be rolled back. The zero value is empty.
type Timers[T any] struct {
	now     uint64
	newest  TimerID
	pending []pending[T] // the next to fire is last
}

type pending[T any] struct {
	due    uint64
	id     TimerID
	period uint32 // 0 fires once
	value  T
}

// Len returns the number of timers that have yet to fire.
func (q *Timers[T]) Len() int { return len(q.pending) }

// After schedules value for when that many ticks, at least 1, have passed.
// Beyond MaxLen it schedules nothing and returns 0.
func (q *Timers[T]) After(ticks int32, value T) TimerID { return q.start(ticks, 0, value) }

// Every is like After, but repeats until it is cancelled.
func (q *Timers[T]) Every(ticks int32, value T) TimerID {
	return q.start(ticks, uint32(max(ticks, 1)), value)
}

func (q *Timers[T]) start(ticks int32, period uint32, value T) TimerID {
	if len(q.pending) >= MaxLen {
		return 0
	}
	q.newest++
	q.insert(pending[T]{q.now + uint64(max(ticks, 1)), q.newest, period, value})
	return q.newest
}

func (q *Timers[T]) insert(p pending[T]) {
	at, _ := slices.BinarySearchFunc(q.pending, p, func(a, b pending[T]) int {
		return cmp.Or(cmp.Compare(b.due, a.due), cmp.Compare(b.id, a.id))
	})
	q.pending = slices.Insert(q.pending, at, p)
}

// Cancel removes a timer, and reports whether it had yet to fire.
func (q *Timers[T]) Cancel(id TimerID) bool {
	at := slices.IndexFunc(q.pending, func(p pending[T]) bool { return p.id == id })
	if at >= 0 {
		q.pending = slices.Delete(q.pending, at, at+1)
	}
	return at >= 0
}

// Advance lets ticks pass: 1, or what a Clock's Step returned.
func (q *Timers[T]) Advance(ticks int32) { q.now += uint64(max(ticks, 0)) }

// Due fires and yields the timers whose time has come, earliest first and then
// in the order of their creation. The loop may start and cancel timers.
func (q *Timers[T]) Due() iter.Seq2[TimerID, T] {
	return func(yield func(TimerID, T) bool) {
		for last := len(q.pending) - 1; last >= 0 && q.pending[last].due <= q.now; last = len(q.pending) - 1 {
			p := q.pending[last]
			q.pending = slices.Delete(q.pending, last, last+1)
			if next := p.due + uint64(p.period); next > p.due {
				q.insert(pending[T]{next, p.id, p.period, p.value})
			}
			if !yield(p.id, p.value) {
				return
			}
		}
	}
}
