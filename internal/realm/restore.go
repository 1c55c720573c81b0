package realm

import "github.com/evenstep/evenstep/internal/motion"

// LastID returns the greatest id that has been given out.
func (r *Realm) LastID() uint64 { return r.lastID }

// Succeed makes an empty realm go on from another, whose LastID that was.
func (r *Realm) Succeed(lastID uint64) { r.lastID = lastID }

// Respawn is Spawn under an id of the realm that this one succeeds, which no
// entity may have now.
func (r *Realm) Respawn(e *Entity, id uint64, at motion.Point, speed int32, now int64) {
	last := r.lastID
	r.lastID = id - 1
	r.Spawn(e, at, speed, now)
	r.lastID = max(last, id)
}
