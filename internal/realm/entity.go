package realm

import (
	"slices"

	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/view"
	"github.com/evenstep/evenstep/internal/worldpack"
)

// An Entity is a body with a state. Change it only through its realm.
type Entity struct {
	// First what every tick reads.
	stirred, edited, walking bool
	removed, busy            bool
	changed                  uint32 // the last tick with news for all
	slot                     uint32 // of its mark
	expires                  int64  // when its leg does, or 0
	checkAt                  int64  // when the index must next have its position
	Priority                 float32

	ID uint64
	// Outer is the shell's.
	Outer any
	// Viewer is set for a player's entity.
	Viewer *Viewer
	// Owner sees the owner-only fields. Set it with SetOwner.
	Owner *Entity
	motion.Mover

	legTick, jumpTick, busyTick        uint32
	publicTick, privateTick, ownerTick uint32 // of the state
	leg                                []byte // the newest, packed
	legTime                            int64
	ledger                             view.Ledger
	past                               []pastLeg // oldest first; the last is the newest
	stunnedUntil                       int64
	position, bucket, item             int // in the realm's entities, and in the index
}

type pastLeg struct {
	motion.Leg
	told int64
	jump bool
}

// Removed reports whether the entity has left the realm.
func (e *Entity) Removed() bool { return e.removed }

// Busy reports what SetBusy last said.
func (e *Entity) Busy() bool { return e.busy }

// Edited notes that the state may have changed.
func (e *Entity) Edited() { e.edited = true }

// SetOwner changes who sees e's owner-only fields.
func (r *Realm) SetOwner(e, owner *Entity) {
	if owner != e.Owner {
		e.Owner, e.ownerTick, e.publicTick, e.changed = owner, r.tick, r.tick, r.tick
		r.stir(e)
	}
}

// Spawn adds an entity on the ground nearest to at or, if there is none, at at.
func (r *Realm) Spawn(e *Entity, at motion.Point, speed int32, now int64) {
	spot, _ := r.Ground(at)
	r.lastID++
	e.ID, e.Priority, e.edited, e.bucket, e.position = r.lastID, 1, true, nowhere, len(r.entities)
	e.slot, e.jumpTick = r.takeSlot(), r.tick
	e.Begin(motion.Spawned, spot, 0, now)
	e.SetSpeed(speed, now)
	r.entities, r.byID[e.ID] = append(r.entities, e), e
	r.moved(e, now)
}

// Remove takes e out of the realm, if it is in it.
func (r *Realm) Remove(e *Entity) {
	if e.removed {
		return
	}
	if e.Viewer != nil {
		r.blind(e.Viewer)
	}
	last := len(r.entities) - 1
	r.entities[e.position] = r.entities[last]
	r.entities[e.position].position = e.position
	r.entities[last] = nil
	r.entities, e.removed, e.changed = r.entities[:last], true, r.tick
	r.stir(e)
	r.freedSlots = append(r.freedSlots, e.slot)
	r.index.remove(e)
	delete(r.byID, e.ID)
}

// moved follows every change of a body's track or pace.
func (r *Realm) moved(e *Entity, now int64) {
	if !e.removed {
		e.stirred, e.walking = true, true
		r.place(e, now)
	}
}

func (r *Realm) place(e *Entity, now int64) {
	p := e.Pose(float64(now)).Point
	r.marks[e.slot].x, r.marks[e.slot].y = float32(p.X), float32(p.Y)
	r.index.put(e, p)
	// It is next placed when it may have strayed that far, or arrived.
	speed, left := float64(e.Pace.Peak()), e.End().Reading-e.Pace.Reading(float64(now))
	r.fastest = max(r.fastest, speed)
	e.checkAt = now + int64(min(left, stray*motion.Unit)*1000/max(speed, 1))
}

func (r *Realm) advance(e *Entity, now int64) {
	if e.walking && now >= e.checkAt {
		if r.place(e, now); e.Arrived(float64(now)) {
			if e.walking = false; len(e.Track) > 1 && e.arrives() {
				r.Happenings = append(r.Happenings, Happening{Kind: Arrived, Entity: e})
			}
		}
	}
	if e.stirred || e.expires != 0 && now >= e.expires {
		r.publish(e, now)
	}
	if e.edited {
		r.record(e)
	}
}

func (r *Realm) publish(e *Entity, now int64) {
	e.Forget(now-2*r.config.Window, now-r.config.Grace())
	leg, jump := &r.leg, e.jumpTick == r.tick
	e.expires, e.stirred = e.Leg(leg, now), false
	// A player who holds the mouse down asks for the same way again and again.
	if len(e.past) > 0 && !jump && e.past[len(e.past)-1].Foretells(leg) {
		return
	}
	// One leg from before the rewind stays, since it was shown after.
	var reused []motion.Spot
	for len(e.past) > 1 && e.past[1].told < now-r.config.Rewind {
		reused = e.past[0].Spots
		e.past = slices.Delete(e.past, 0, 1)
	}
	e.past = append(e.past, pastLeg{*leg, now, jump})
	e.leg, e.legTime = worldpack.AppendLeg(e.leg[:0], leg), leg.Time
	leg.Spots, e.legTick, e.changed = reused, r.tick, r.tick
	if r.stir(e); jump {
		r.alert(e)
	}
}

func (r *Realm) record(e *Entity) {
	e.edited = false
	var ok bool
	if r.encoded, ok = r.shell.Encode(r.encoded[:0], e); !ok {
		return
	}
	public, changed, _ := e.ledger.Record(r.encoded, r.tick, r.config.OwnerOnly) // it was just encoded
	if public {
		e.publicTick, e.changed = r.tick, r.tick
	}
	if changed {
		e.privateTick = r.tick
		r.stir(e)
	}
}

// Rewind returns where a viewer showed e, if that is believed.
func (r *Realm) Rewind(v *Viewer, e *Entity, sight motion.Sight, now int64) (motion.Pose, bool) {
	oldest := now - r.config.Rewind
	var refusal motion.Refusal
	switch {
	case e.removed || len(e.past) == 0: // a shot at what has just died is no lie
		return motion.Pose{}, false
	case !r.Shows(v, e):
		refusal = Unseen
	case sight.Shown < oldest && e.restless(sight.Shown):
		refusal = StaleSight
	}
	if refusal != "" {
		r.Happenings = append(r.Happenings, Happening{Kind: Refused, Entity: v.entity, Refusal: refusal})
		return motion.Pose{}, false
	}
	shown := min(max(sight.Shown, oldest), now)
	i := len(e.past) - 1
	for ; i > 0; i-- {
		// A path was shown from when it was told, a sample from its own time.
		if leg := &e.past[i]; leg.Sample && leg.Time <= shown || !leg.Sample && leg.told <= max(sight.Told, oldest) {
			break
		}
	}
	leg := &e.past[i]
	pose := leg.Pose(float64(shown))
	if i+1 < len(e.past) && leg.Sample {
		if next := &e.past[i+1]; next.Sample && !next.jump && shown > leg.Time {
			pose.Point = motion.Lerp(pose.Point, next.Spots[0].Point(), float64(shown-leg.Time)/float64(next.Time-leg.Time))
		}
	}
	return pose, true
}

// restless reports whether e may have moved since t. If not, any sight of it is true.
func (e *Entity) restless(t int64) bool {
	newest := &e.past[len(e.past)-1]
	return newest.Time > t || newest.Pose(float64(t)).Moving
}

// The refusals of a sight.
const (
	Unseen     motion.Refusal = "unseen"      // the target is not in the viewer's view
	StaleSight motion.Refusal = "stale_sight" // older than the rewind allows
)
