package realm

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/evenstep/evenstep/internal/worldpack"
)

// A sight is one entity in one view. All that is kept of what the viewer was
// sent is two ticks, so a loss costs no history.
type sight struct {
	entity *Entity
	// The viewer is known to have the entity as of acked, and will have it as of
	// sent unless an update is lost. 0 is not at all.
	acked, sent uint32
	touched     uint32 // the last tick with news for this viewer alone
	rested      uint32 // the tick from which its tier allows another update
	since       uint32 // the tick from which it has had news, or 0
	priority    float32
	last        uint64 // the newest update that had it
	flights     uint64 // bit i: update last-i had it, and is not acknowledged
	tier        uint8
	leaving     bool
	settled     bool // it has left, and the viewer knows
}

const (
	// A weak or silent link gets this share of the budget.
	weakShare = 1.0 / 3
	// A link that has not answered for silentMs is sent an update every probeMs.
	silentMs, probeMs = 1000, 250
	// maxUpdate keeps an update inside a realtime message, whatever the budget.
	maxUpdate = 14 << 10
	// datagram is the most that an update takes without being cut into pieces.
	datagram = 1040
)

func (r *Realm) budget(v *Viewer) (bytes, updates float64) {
	if v.weak {
		return r.config.Bytes * weakShare, r.config.Updates * weakShare
	}
	return r.config.Bytes, r.config.Updates
}

// serve is a viewer's part of a tick.
func (r *Realm) serve(v *Viewer, now int64) {
	e := v.entity
	turn := r.tick + uint32(e.ID) // so that viewers do their slower work on different ticks
	if turn%r.scanGap == 0 || len(v.sights) == 0 || v.alerted {
		r.scan(v)
	}
	if !v.served() {
		v.unwatched = true
		for i := len(v.sights) - 1; i >= 0; i-- {
			if v.sights[i].settled {
				v.drop(i)
			}
		}
		return
	}
	r.checkOverdue(v, now)
	bytes, updates := r.budget(v)
	v.bytes, v.updates = min(v.bytes+bytes, bytes), min(v.updates+updates, max(updates, 1))

	urgent := r.collect(v)
	own := v.knownRevision != e.Revision
	urgent = urgent && v.bytes > 0 && v.updates >= 1 || v.owed || own && (v.toldRevision != e.Revision || v.lost(v.ownNumber))
	silent := v.overdue > v.applied && now-v.heardAt > silentMs
	backlog := len(r.due)
	if urgent && (!silent || now-v.sent[v.number%remembered].at >= probeMs) {
		if !v.entity.busy {
			r.invite(v)
		}
		backlog = max(backlog-r.send(v, own, now), 0)
	}
	if turn%r.second == 0 {
		v.weak = silent || r.shell.Weak(v)
		if r.Tally.Backlogs = append(r.Tally.Backlogs, float64(backlog)); v.newRTT != 0 {
			r.Tally.RoundTrips, v.newRTT = append(r.Tally.RoundTrips, v.newRTT), 0
		}
	}
}

// collect lists in r.due the sights that have waited long enough to be worth a
// packet, and reports whether there are any.
func (r *Realm) collect(v *Viewer) (urgent bool) {
	r.due = r.due[:0]
	news := v.news
	v.news = false
	for i := 0; i < len(v.glances); i++ {
		g := &v.glances[i]
		if g.calm == r.marks[g.slot].news && (g.wake == 0 || r.tick < g.wake) {
			continue
		}
		s := &v.sights[i]
		if news && s.flights != 0 {
			v.resolve(s)
		}
		e := s.entity
		if e.removed {
			r.exit(v, s)
		}
		if s.settled {
			v.drop(i)
			i--
			continue
		}
		*g = glanceAt(s)
		period, changed := r.config.Tiers[s.tier].Period, s.touched
		switch {
		case s.leaving || period == 0:
		case e.Owner == v.entity:
			changed = max(changed, e.changed, e.privateTick)
		default:
			changed = max(changed, e.changed)
		}
		if e == v.entity {
			changed = max(s.touched, e.privateTick, e.busyTick) // its own body travels apart
		}
		if changed <= s.sent && s.flights == 0 {
			g.calm = r.marks[g.slot].news
		}
		if changed <= s.sent || v.entity.busy && e != v.entity {
			continue
		}
		if period == 0 {
			period = r.second
		}
		s.since = cmp.Or(s.since, r.tick)
		wake := max(s.since+period-1, s.rested)
		if s.leaving && e.removed {
			wake = 0
		}
		if r.tick < wake {
			if g.wake = wake; s.flights == 0 {
				g.calm = r.marks[g.slot].news
			}
			continue
		}
		s.priority += e.Priority / float32(period)
		r.due = append(r.due, s)
	}
	return len(r.due) > 0
}

// invite adds to r.due the sights whose news would ride along, were a packet to leave.
func (r *Realm) invite(v *Viewer) {
	for i := range v.glances {
		if g := &v.glances[i]; g.wake > r.tick && r.tick >= v.sights[i].rested {
			r.due, g.calm = append(r.due, &v.sights[i]), 0
		}
	}
}

// resolve applies the viewer's acknowledgements and losses to a sight.
func (v *Viewer) resolve(s *sight) {
	marks := v.marks << (s.last - v.applied)
	if v.applied > s.last {
		marks = v.marks >> (v.applied - s.last)
	}
	if hits := s.flights & marks; hits != 0 {
		back := uint64(bits.TrailingZeros64(hits))
		if number := s.last - back; v.number-number < remembered {
			s.acked = v.sent[number%remembered].tick
			s.sent, s.flights, s.settled = max(s.sent, s.acked), s.flights&(1<<back-1), s.leaving
		}
	}
	if s.flights&1 != 0 && v.lost(s.last) {
		s.sent = s.acked
		if s.last < v.applied { // the link works, so there is no call to wait
			s.flights, s.rested, s.since = 0, 0, 1
		}
	}
}

// send spends the budget on r.due, and returns how many it sent.
func (r *Realm) send(v *Viewer, own bool, now int64) (count int) {
	e := v.entity
	v.number++
	head := worldpack.Update{Generation: v.generation, Number: v.number, Time: now, Heard: e.Heard}
	if own {
		head.Own = &worldpack.Own{Epoch: e.Epoch, Cause: e.Cause, Body: e.Body}
		if e.Streaming { // after a slow-down, a path can fork from claims that the body has yet to pass
			head.Own.Track = e.Since(now - r.config.Window)
		}
		v.toldRevision, v.ownNumber, v.ownAt = e.Revision, v.number, now
	}
	// Without the own body the client knows this revision already.
	v.sent[v.number%remembered], v.owed = sentUpdate{now, r.tick, e.Revision}, false
	b := head.AppendHead(r.packet[:0])

	// Sorting is for when not all fit, so a first pass finds that out.
	start, room := len(b), int(min(v.bytes, maxUpdate))
	if r.config.Bytes <= datagram {
		room = min(room, datagram)
	}
	fit := 0
	for _, sorted := range [...]bool{false, true} {
		if sorted {
			slices.SortFunc(r.due, func(a, b *sight) int { return cmp.Compare(b.priority, a.priority) })
		} else if len(r.due) > int(v.updates) {
			continue
		}
		if b, fit = r.fill(v, b[:start], room, now); fit == len(r.due) {
			break
		}
	}
	for _, s := range r.due[:fit] {
		if s.settled {
			continue
		}
		s.flights, s.last = s.flights<<(v.number-s.last)|1, v.number
		s.sent, s.rested, s.since, s.priority = r.tick, r.tick+r.config.Tiers[s.tier].Period, 0, 0
		r.Tally.Updates[s.tier]++
	}
	v.bytes, v.updates, r.packet = v.bytes-float64(len(b)), v.updates-float64(fit), b
	r.Tally.Bytes += len(b)
	r.shell.Send(v, b)
	return fit
}

// fill appends the changes of r.due in turn until one does not fit. The first
// always does if anything is left of the budget, so that a large state gets
// through and is paid off later.
func (r *Realm) fill(v *Viewer, b []byte, room int, now int64) (_ []byte, fit int) {
	for _, s := range r.due[:min(len(r.due), int(v.updates))] {
		// Asked again here, so that nothing leaks between two scans.
		if !s.leaving && !r.mayShow(v, s.entity) {
			r.exit(v, s)
		}
		longer := r.appendChange(b, v, s, now)
		if len(longer) > room && (fit > 0 || room <= 0) {
			break
		}
		b, fit = longer, fit+1
	}
	return b, fit
}

func (r *Realm) appendChange(b []byte, v *Viewer, s *sight, now int64) []byte {
	e, flags := s.entity, worldpack.InTier(s.tier)
	switch {
	case s.settled:
		return b // hidden before the viewer was told of it
	case s.leaving:
		return worldpack.AppendChange(b, e.ID, worldpack.Gone, 0, nil, nil)
	case s.acked == 0:
		flags |= worldpack.Entered | worldpack.HasState | worldpack.HasLeg
	case e.legTick > s.acked && e != v.entity:
		if flags |= worldpack.HasLeg; e.jumpTick > s.acked {
			flags |= worldpack.Jumped
		}
	}
	if e.busy {
		flags |= worldpack.Busy
	}
	owner := e.Owner == v.entity
	if e.publicTick > s.acked || owner && e.privateTick > s.acked || s.acked == 0 {
		flags |= worldpack.HasState
		since := s.acked
		if e.ownerTick > since {
			since = 0 // the whole state gives the new owner its fields, and takes them from the old
		}
		r.encoded = e.ledger.AppendSince(r.encoded[:0], since, owner)
	}
	return worldpack.AppendChange(b, e.ID, flags, now-e.legTime, e.leg, r.encoded)
}
