package realm

import "github.com/evenstep/evenstep/internal/motion"

// These are the ways in which the server moves a body.

// Teleport puts e on the open spot nearest to p, and reports whether there was one.
func (r *Realm) Teleport(e *Entity, p motion.Point, now int64) bool {
	spot, found := r.Ground(p)
	if found {
		e.Begin(motion.Teleported, spot, motion.FacingOf(e.Pose(float64(now)).Facing), max(e.Floor, now))
		e.jumpTick = r.tick
		r.moved(e, now)
	}
	return found
}

// WalkTo sends e to p, and reports whether there is a way.
func (r *Realm) WalkTo(e *Entity, p motion.Point, now int64) (found bool) {
	from := motion.Settle(&r.terrain, e.Pose(float64(now)).Point)
	r.path, found = motion.Route(r.path[:0], &r.terrain, from, motion.Round(p))
	return found && r.lead(e, now)
}

// Walk sends e straight to each point in turn, and reports whether the way is clear.
func (r *Realm) Walk(e *Entity, points []motion.Point, now int64) bool {
	r.path = append(r.path[:0], motion.Settle(&r.terrain, e.Pose(float64(now)).Point))
	for i, p := range points {
		if r.path = append(r.path, motion.Round(p)); !motion.Clear(&r.terrain, r.path[i], r.path[i+1]) {
			return false
		}
	}
	return r.lead(e, now)
}

func (r *Realm) lead(e *Entity, now int64) bool {
	if len(r.path) > motion.MaxCorners-motion.MaxPoints {
		return false
	}
	e.Halt(&r.terrain, motion.Led, now, now)
	e.Lead(r.path)
	r.moved(e, now)
	return true
}

// Halt stops e where it is, and lets nothing move it before until.
func (r *Realm) Halt(e *Entity, cause motion.Cause, now, until int64) {
	e.Halt(&r.terrain, cause, now, until)
	r.moved(e, now)
}

// Face stops e and turns it.
func (r *Realm) Face(e *Entity, radians float64, now int64) {
	r.Halt(e, motion.Led, now, now)
	e.Track[0].Facing = motion.FacingOf(radians)
}

// Release ends a stun. A walk that the game has ordered meanwhile begins.
func (r *Realm) Release(e *Entity, now int64) {
	if e.Floor <= now {
		return
	}
	r.path = r.path[:0]
	for _, c := range e.Track {
		r.path = append(r.path, c.Spot)
	}
	led := e.Cause == motion.Led
	e.Floor = now
	if r.Halt(e, motion.Led, now, now); led {
		e.Lead(r.path)
	}
}

// Shove slides e towards p for so many ms.
func (r *Realm) Shove(e *Entity, p motion.Point, now, ms int64) {
	e.Shove(&r.terrain, motion.Round(p), now, ms)
	r.moved(e, now)
}

// SetSpeed takes units a second.
func (r *Realm) SetSpeed(e *Entity, speed int32, now int64) {
	if speed != e.Pace.Speed() {
		walking := e.walking
		e.SetSpeed(speed, now)
		r.moved(e, now)
		e.walking = walking // or it would arrive a second time
	}
}

// SetBusy stops e and pauses its viewer, or undoes that. Viewers are told. A
// stun runs on meanwhile.
func (r *Realm) SetBusy(e *Entity, busy bool, now int64) {
	switch {
	case busy == e.busy:
		return
	case busy:
		e.stunnedUntil = e.Floor
		r.Halt(e, motion.Stunned, now, motion.Forever)
	default:
		e.Floor = e.stunnedUntil
		r.Halt(e, motion.Led, now, now)
	}
	e.busy, e.busyTick = busy, r.tick
	r.stir(e)
}

// arrives reports whether the end of e's track is that of a path.
func (e *Entity) arrives() bool {
	return !e.Streaming && (e.Cause != motion.KnockedBack || e.Heard > 0)
}
