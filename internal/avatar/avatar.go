// Package avatar is a client's side of a world: the player's own body, which
// it predicts, and the entities in view, which it shows smoothly. It is a state
// machine: it starts no goroutine, reads no clock and takes no lock.
//
// Times are milliseconds on the world's clock, as a [Clock] gives them.
package avatar

import (
	"math"

	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/view"
	"github.com/evenstep/evenstep/internal/worldpack"
	"github.com/evenstep/evenstep/sim/grid"
)

// Never is a time that does not come.
const Never = math.MaxFloat64

const (
	// resendMs is how often moves that await their acknowledgement are repeated.
	resendMs = 100
	// helloMs is how often a client that has had no update says that it is there.
	helloMs = 200
	// stallMs is the shortest wait that counts as a stall.
	stallMs = 500
	// probeMs is how often a server tries a link that has gone silent.
	probeMs = 250
)

// Terms are what the server's welcome says.
type Terms struct {
	Generation uint8
	Entity     uint64
	TickMs     float64
	TierMs     []float64
	Interval   int64
	BodyLength float64 // in cells
}

// An Event is something that the game must be told.
type Event struct {
	Kind   EventKind
	Entity *Entity
	Cause  motion.Cause // of a Displaced
}

// An EventKind tells Events apart.
type EventKind uint8

// The kinds of Event.
const (
	Entered EventKind = iota
	Changed
	Left
	// Displaced means that the server has begun a new epoch of the own body.
	Displaced
)

// A View is one generation of a client's view of a world.
type View struct {
	// Events, Stalls (in ms) and PullBacks (in cells) grow until their reader takes them.
	Events            []Event
	Stalls, PullBacks []float64
	Entities          map[uint64]*Entity
	Walker

	applied   uint64
	marks     uint64 // bit i: update applied-i was
	arrivedAt float64
	sentAt    float64
	owes      bool // an acknowledgement
	update    worldpack.Update
}

// New returns a view that waits for its first update.
func New(terms Terms, nav grid.Navigator) *View {
	return &View{Entities: make(map[uint64]*Entity), Walker: Walker{terms: terms, nav: nav}, owes: true}
}

// Receive applies a packed update whole or not at all, and reports false if it
// is malformed. now reads the clock, which has seen the update's time by then.
func (v *View) Receive(packed []byte, now func(atLeast float64) float64) bool {
	u := &v.update
	if !u.Parse(packed) {
		return false
	}
	if u.Generation != v.terms.Generation || u.Number <= v.applied {
		return true
	}
	if !v.mergeStates(u.Changes) || u.Own == nil && !v.Placed() {
		return false
	}
	t := now(float64(u.Time))
	stalled := v.noteStall(u, t)
	v.marks, v.applied, v.arrivedAt, v.owes = v.marks<<(u.Number-v.applied)|1, u.Number, t, true

	began, pulled := v.reconcile(u.Own, u.Heard, t)
	if pulled > 2*v.terms.BodyLength {
		v.PullBacks = append(v.PullBacks, pulled)
	}
	for i := range u.Changes {
		v.apply(&u.Changes[i], u.Time, t, stalled)
	}
	if began {
		v.Events = append(v.Events, Event{Kind: Displaced, Cause: u.Own.Cause})
	}
	return true
}

// mergeStates makes each change's state the entity's whole new one.
func (v *View) mergeStates(changes []worldpack.Change) bool {
	for i := range changes {
		c := &changes[i]
		e, enters := v.Entities[c.ID], c.Flags&worldpack.Entered != 0
		switch {
		case c.Flags.Leaves():
		case c.Flags.Tier() >= len(v.terms.TierMs), enters && (c.Flags&worldpack.HasLeg == 0 || !view.IsWhole(c.State)), !enters && e == nil:
			return false
		case c.Flags&worldpack.HasState != 0:
			var old []byte
			var err error
			if e != nil {
				old = e.State
			}
			if c.State, err = view.Apply(old, c.State); err != nil {
				return false
			}
		}
	}
	return true
}

// noteStall reports whether the update ends an outage. A quiet world sends
// nothing, so a wait counts only as far as updates were late or lost in it, or
// a move went unanswered.
func (v *View) noteStall(u *worldpack.Update, now float64) bool {
	if v.applied == 0 {
		return false
	}
	wait := now - float64(u.Time) + float64(u.Number-v.applied-1)*probeMs
	if len(v.pending) > 0 {
		wait = max(wait, now-float64(v.pending[0].Time))
	}
	if wait = min(wait, now-v.arrivedAt); wait >= stallMs {
		v.Stalls = append(v.Stalls, wait)
	}
	return wait >= stallMs
}

func (v *View) apply(c *worldpack.Change, told int64, now float64, stalled bool) {
	e := v.Entities[c.ID]
	if c.Flags.Leaves() {
		if e != nil {
			delete(v.Entities, c.ID)
			v.Events = append(v.Events, Event{Kind: Left, Entity: e})
		}
		return
	}
	if e == nil && c.Flags&worldpack.Entered == 0 {
		return // it left earlier in this update
	}
	event := Event{Kind: Changed}
	if e == nil {
		e, event.Kind = &Entity{ID: c.ID}, Entered
		v.Entities[c.ID] = e
	}
	period := v.terms.TierMs[c.Flags.Tier()]
	busy, distant := c.Flags&worldpack.Busy != 0, period == 0
	news := event.Kind == Entered || busy != e.Busy || distant != e.Distant
	if c.Flags&worldpack.HasState != 0 {
		news, e.State = news || string(e.State) != string(c.State), c.State
	}
	if c.Flags&worldpack.HasLeg != 0 {
		jump := stalled || e.Distant || event.Kind == Entered || c.Flags&worldpack.Jumped != 0
		e.follow(&c.Leg, told, period, now, jump, v.nav)
	}
	if e.Busy, e.Distant = busy, distant; news {
		event.Entity = e
		v.Events = append(v.Events, event)
	}
}

// Flush appends the packed input that is due at now, if any, and returns when
// it must next be called, unless something else calls for it first.
func (v *View) Flush(b []byte, now float64) (_ []byte, next float64) {
	next = v.advance(now)
	again := Never
	if v.applied == 0 {
		again = helloMs
	} else if len(v.pending) > 0 {
		again = resendMs
	}
	// While claims flow, an acknowledgement can wait for the next.
	if v.unsent || v.owes && !v.streams() || now >= v.sentAt+again || v.owes && now >= v.sentAt+v.terms.TickMs {
		in := worldpack.Input{
			Generation: v.terms.Generation, Applied: v.applied, Missing: ^uint32(v.marks >> 1),
			Epoch: v.epoch, First: v.heard + 1, Moves: v.pending,
		}
		b, v.sentAt, v.unsent, v.owes = in.Append(b), now, false, false
	}
	return b, min(next, v.sentAt+again)
}

// Close makes every entity leave.
func (v *View) Close() {
	for _, e := range v.Sorted() {
		v.Events = append(v.Events, Event{Kind: Left, Entity: e})
	}
	clear(v.Entities)
}
