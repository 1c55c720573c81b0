package realm

import (
	"slices"

	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/worldpack"
)

// remembered is how many of its newest updates a viewer keeps track of.
const remembered = 64

// A Viewer is a player's view of a realm.
type Viewer struct {
	// Away stops the viewer's updates. What it then needs is sent when it is back.
	Away bool

	entity     *Entity
	sights     []sight
	glances    []glance
	unwatched  bool // it has missed a tick since its last scan, so slots may have changed hands
	alerted    bool // something has appeared nearby
	generation uint8
	ready      bool // the client has answered this generation's welcome

	number  uint64 // of the newest update
	sent    [remembered]sentUpdate
	applied uint64 // the newest that the client has
	marks   uint64 // bit i: update applied-i was
	overdue uint64 // the newest that has gone unacknowledged for too long
	news    bool   // applied or overdue has changed since the sights looked
	heardAt int64
	rtt     float64 // smoothed, in ms; 0 before the first sample
	newRTT  float64

	// What the client has of its own body.
	toldRevision, knownRevision uint64
	ownNumber                   uint64 // the last update that had it
	ownAt                       int64
	owed                        bool // an answer to the client

	weak           bool
	bytes, updates float64 // what is left of the budget
}

type sentUpdate struct {
	at       int64
	tick     uint32
	revision uint64 // of the own body
}

// Watch gives e a viewer or, if it has one, starts that afresh. It returns the
// generation that the client must be told.
func (r *Realm) Watch(e *Entity) uint8 {
	v := e.Viewer
	if v == nil {
		v = new(Viewer)
		e.Viewer = v
	}
	// The sights stay, so that game code sees nothing leave and enter.
	sights := slices.DeleteFunc(v.sights, func(s sight) bool { return s.leaving })
	for i, s := range sights {
		sights[i] = sight{entity: s.entity, tier: s.tier, touched: r.tick}
	}
	e.Restamp()
	*v = Viewer{entity: e, unwatched: true, sights: sights, generation: v.generation + 1}
	v.reglance()
	return v.generation
}

// Entity returns the viewer's own.
func (v *Viewer) Entity() *Entity { return v.entity }

// Sees reports whether e is in view.
func (v *Viewer) Sees(e *Entity) bool {
	return !e.removed && slices.ContainsFunc(v.sights, func(s sight) bool { return s.entity == e && !s.leaving })
}

// Shows is Sees, also for an entity that has hidden since the last scan.
func (r *Realm) Shows(v *Viewer, e *Entity) bool { return v.Sees(e) && r.mayShow(v, e) }

// Seen appends the entities in view, the viewer's own among them.
func (v *Viewer) Seen(dst []*Entity) []*Entity {
	for i := range v.sights {
		if s := &v.sights[i]; !s.leaving && !s.entity.removed {
			dst = append(dst, s.entity)
		}
	}
	return dst
}

// Afford takes a droppable event's bytes from the budget, and reports whether
// there were enough. Events may run it into a tick's debt, so that updates,
// which spend all there is in a crowd, do not keep out every one.
func (r *Realm) Afford(v *Viewer, bytes int) bool {
	budget, _ := r.budget(v)
	if !v.served() || v.bytes-float64(bytes) < -budget/2 && v.bytes < budget {
		return false
	}
	v.bytes -= float64(bytes)
	return true
}

// served reports whether the viewer is sent anything. A busy one still hears
// that it is.
func (v *Viewer) served() bool {
	return v.ready && !v.Away && (!v.entity.busy || v.knownRevision != v.entity.Revision)
}

// Receive takes the packed bytes of a client's input.
func (r *Realm) Receive(v *Viewer, packed []byte, arrived, now int64) {
	in, e := &r.input, v.entity
	if !in.Parse(packed) || in.Generation == v.generation && in.Applied > v.number {
		r.Happenings = append(r.Happenings, Happening{Kind: Refused, Entity: e, Refusal: Malformed})
		return
	}
	if in.Generation != v.generation {
		return
	}
	v.ready, v.heardAt = true, arrived
	v.acknowledge(in, arrived)
	if len(in.Moves) == 0 {
		return
	}
	if in.Epoch != e.Epoch || in.First == 0 || in.First > e.Heard+1 {
		r.Tally.StaleMoves += len(in.Moves)
		return
	}
	known := min(e.Heard+1-in.First, uint64(len(in.Moves)))
	if known == uint64(len(in.Moves)) {
		// A repeat that is this late means that our answer was lost.
		v.owed = v.owed || float64(arrived-v.sent[v.number%remembered].at) > v.rtt+r.config.TickMs
		return
	}
	v.owed = true
	r.judge(v, in.Moves[known:], arrived, now)
}

// Malformed refuses an input that does not parse.
const Malformed motion.Refusal = "malformed"

func (r *Realm) judge(v *Viewer, moves []motion.Move, arrived, now int64) {
	e := v.entity
	defer r.moved(e, now)
	hearing := motion.Hearing{Rules: &r.config.Rules, Terrain: &r.terrain, Arrived: arrived, Now: now}
	for i := range moves {
		// A repeated move may be older than the acknowledgement beside it.
		hearing.Informed = v.knownRevision == e.Revision && moves[i].Time > v.ownAt+r.config.Window
		refusal := e.Judge(&moves[i], &hearing)
		if refusal == "" {
			r.Tally.Moves++
			continue
		}
		cause := motion.Corrected
		switch refusal {
		case motion.TooOld:
			cause = motion.Late
		case motion.Overtaken:
			cause = motion.Blocked
		}
		if cause != motion.Blocked {
			distance := motion.Span(moves[i].Spots[0].Point(), e.Pose(float64(now)).Point)
			r.Happenings = append(r.Happenings, Happening{Kind: Refused, Entity: e, Refusal: refusal, Distance: distance})
		}
		e.Correct(&r.terrain, cause, now)
		return
	}
}

func (v *Viewer) acknowledge(in *worldpack.Input, arrived int64) {
	if in.Applied <= v.applied {
		return
	}
	v.marks = v.marks<<(in.Applied-v.applied) | uint64(^in.Missing)<<1 | 1
	v.applied, v.news = in.Applied, true
	if v.number-v.applied >= remembered {
		return
	}
	sent := &v.sent[v.applied%remembered]
	v.knownRevision = max(v.knownRevision, sent.revision)
	if v.newRTT = max(float64(arrived-sent.at), 1); v.rtt == 0 {
		v.rtt = v.newRTT
	}
	v.rtt += (v.newRTT - v.rtt) / 8
}

// checkOverdue gives up on the updates whose acknowledgements should have come.
func (r *Realm) checkOverdue(v *Viewer, now int64) {
	const unmeasured, longest = 400, 1000
	wait := min(1.5*v.rtt+r.config.TickMs+50, longest)
	if v.rtt == 0 {
		wait = unmeasured
	}
	for n := max(v.overdue, v.applied) + 1; n <= v.number; n++ {
		if v.number-n < remembered-1 && float64(now-v.sent[n%remembered].at) < wait {
			return
		}
		v.overdue, v.news = n, true
	}
}

// lost reports whether an update that is not marked as applied must be made up for.
func (v *Viewer) lost(number uint64) bool { return number < v.applied || number <= v.overdue }
