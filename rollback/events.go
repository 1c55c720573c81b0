package rollback

import (
	"bytes"

	"github.com/evenstep/evenstep/sim"
)

// A Status says how sure an event is.
type Status uint8

// Every event comes once as Predicted, and then once as Confirmed or Cancelled,
// when its tick is confirmed. One that was never guessed comes as both at once.
const (
	Predicted Status = iota // start the effect
	Confirmed               // give the reward
	Cancelled               // take the effect back
)

func (s Status) String() string { return [...]string{"predicted", "confirmed", "cancelled"}[s] }

// An Event is news of one of the simulation's events, which its ID identifies.
type Event struct {
	sim.Event
	Status Status
}

// told is an event that has been reported as predicted.
type told struct {
	sim.Event
	happens bool // in the newest run of its tick
}

// TakeEvents returns the news since the last call, valid until the engine is
// next advanced, restored or stopped. Call it after each Advance.
func (e *Engine) TakeEvents() []Event {
	events := e.events
	e.events, e.bytes = e.events[:0], e.bytes[:0]
	return events
}

// keep points an event at a copy of its data in arena.
func keep(event sim.Event, arena *[]byte) sim.Event {
	start := len(*arena)
	*arena = append(*arena, event.Data...)
	event.Data = (*arena)[start:len(*arena):len(*arena)]
	return event
}

func (e *Engine) report(event sim.Event, status Status) {
	e.events = append(e.events, Event{keep(event, &e.bytes), status})
}

// note takes the events of a tick's newest run, and reports whether one is final.
func (e *Engine) note(f *frame, events []sim.Event) (final bool) {
	old := len(f.events)
	for i := range f.events {
		f.events[i].happens = false
	}
	at := 0 // events mostly keep their order, so each search starts where the last ended
next:
	for i := range events {
		event := &events[i]
		final = final || event.Final
		for range old {
			t := &f.events[at]
			if at++; at == old {
				at = 0
			}
			if t.ID == event.ID {
				t.happens = true
				continue next
			}
		}
		f.events = append(f.events, told{keep(*event, &f.bytes), true})
		e.report(*event, Predicted)
	}
	return final
}

func (e *Engine) conclude(f *frame) {
	for _, t := range f.events {
		if !t.happens {
			e.report(t.Event, Cancelled)
			continue
		}
		e.report(t.Event, Confirmed)
		if t.Final {
			result := t.Event
			result.Data = bytes.Clone(result.Data)
			e.result = &result
		}
	}
	f.events = f.events[:0]
}

func (e *Engine) cancelPredicted() {
	// Not only up to displayed: a predicted end may have pulled that back.
	for tick := e.confirmed; tick <= e.confirmed+uint64(e.config.MaxPrediction); tick++ {
		f := e.frame(tick)
		for _, t := range f.events {
			e.report(t.Event, Cancelled)
		}
		f.events = f.events[:0]
	}
}
