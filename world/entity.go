package world

import (
	"iter"
	"math"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/realm"
)

// An Entity is a player or anything else that has a place in a world. Use it
// only on the world's loop. It stays readable after it is removed.
//
// Whatever the server does to a player's body but for its speed begins a new
// epoch: requests that are in flight are then dropped, and are no signal. A busy
// entity takes no order to move.
type Entity[S proto.Message] struct {
	core   realm.Entity
	world  *World[S]
	state  S
	member *evenstep.Member
	port   inside.Member
}

func outer[S proto.Message](e *realm.Entity) *Entity[S] { return e.Outer.(*Entity[S]) }

// ID returns the number by which clients know the entity. Its world never gives it out again.
func (e *Entity[S]) ID() uint64 { return e.core.ID }

// Member returns the player's seat, or nil if the entity is no player.
func (e *Entity[S]) Member() *evenstep.Member { return e.member }

// State returns the state for reading. Change it through Edit.
func (e *Entity[S]) State() S { return e.state }

// Edit returns the state for changing, until the running hook or handler
// returns. Viewers get the fields that differ. It may encode to 16 KiB.
func (e *Entity[S]) Edit() S {
	e.core.Edited()
	return e.state
}

// SetOwner lets a player see the owner-only fields of an entity that is no
// player, such as a pet. nil is nobody.
func (e *Entity[S]) SetOwner(player *Entity[S]) {
	switch delete(e.world.awaited, e); {
	case e.member != nil:
	case player == nil:
		e.world.realm.SetOwner(&e.core, nil)
	default:
		e.world.realm.SetOwner(&e.core, &player.core)
	}
}

// SetPriority weighs the entity's updates against others' in a budget that is
// short. It is 1 at first, and is kept from 0.01 to 100.
func (e *Entity[S]) SetPriority(weight float64) {
	if !math.IsNaN(weight) {
		e.core.Priority = float32(min(max(weight, 0.01), 100))
	}
}

// Remove takes the entity out of the world. A player is kicked from its room,
// and removed when that has happened.
func (e *Entity[S]) Remove() {
	if e.member != nil {
		e.member.Kick(nil)
	} else {
		e.world.dismiss(e)
	}
}

// Removed reports whether the entity has left the world.
func (e *Entity[S]) Removed() bool { return e.core.Removed() }

// Busy reports whether the entity is in a battle, or on its way to another world.
func (e *Entity[S]) Busy() bool { return e.core.Busy() }

// Pose returns where the entity is at this moment, also between ticks.
func (e *Entity[S]) Pose() Pose { return e.core.Pose(float64(e.world.now())) }

// Distance returns how far the entity is from another at this moment, in cells,
// height included.
func (e *Entity[S]) Distance(other *Entity[S]) float64 {
	now := float64(e.world.now())
	a, b := e.core.Pose(now), other.core.Pose(now)
	return math.Hypot(motion.Span(a.Point, b.Point), b.Z-a.Z)
}

// Speed returns the speed in cells a second.
func (e *Entity[S]) Speed() float64 { return float64(e.core.Pace.Speed()) / motion.Unit }

// SetSpeed changes the speed from this moment, from 0 to 16,384 cells a second.
// The entity keeps its path.
func (e *Entity[S]) SetSpeed(cellsPerSecond float64) {
	e.world.realm.SetSpeed(&e.core, motion.Speed(cellsPerSecond), e.world.now())
}

func (e *Entity[S]) free() bool { return !e.Busy() && !e.Removed() }

// WalkTo sends the entity to p by a short way of under 960 turns, and reports
// whether there is one. A player can walk off it; a stunned entity sets out when
// it recovers.
func (e *Entity[S]) WalkTo(p Point) bool {
	return e.free() && e.world.realm.WalkTo(&e.core, p, e.world.now())
}

// Walk is WalkTo straight to each point in turn.
func (e *Entity[S]) Walk(points ...Point) bool {
	return e.free() && e.world.realm.Walk(&e.core, points, e.world.now())
}

// Stop ends the entity's path where it is.
func (e *Entity[S]) Stop() { e.halt(motion.Led, 0) }

// Stun stops the entity, and lets it start no walk for d. It does not shorten an earlier stun.
func (e *Entity[S]) Stun(d time.Duration) { e.halt(motion.Stunned, d) }

func (e *Entity[S]) halt(cause motion.Cause, d time.Duration) {
	if now := e.world.now(); e.free() {
		e.world.realm.Halt(&e.core, cause, now, min(now+d.Milliseconds(), motion.Forever))
	}
}

// Stunned reports whether a stun or a knock-back holds the entity.
func (e *Entity[S]) Stunned() bool { return !e.Busy() && e.core.Floor > e.world.now() }

// Recover ends a stun or a knock-back early.
func (e *Entity[S]) Recover() {
	if e.free() {
		e.world.realm.Release(&e.core, e.world.now())
	}
}

// Face stops the entity and turns it.
func (e *Entity[S]) Face(radians float64) {
	if e.free() {
		e.world.realm.Face(&e.core, radians, e.world.now())
	}
}

// Teleport puts the entity on the open ground nearest to p, and reports whether
// there is any within 32 cells.
func (e *Entity[S]) Teleport(p Point) bool {
	return e.free() && e.world.realm.Teleport(&e.core, p, e.world.now())
}

// KnockBack slides the entity straight to p in d, or as far as the first wall,
// and stuns it for d, which is at most a minute.
func (e *Entity[S]) KnockBack(p Point, d time.Duration) {
	if e.free() {
		e.world.realm.Shove(&e.core, p, e.world.now(), min(d, time.Minute).Milliseconds())
	}
}

// Sees reports whether e is a player who has other in view.
func (e *Entity[S]) Sees(other *Entity[S]) bool {
	return e.member != nil && e.core.Viewer.Sees(&other.core)
}

// View yields the entities in a player's view, its own among them, in no order.
func (e *Entity[S]) View() iter.Seq[*Entity[S]] {
	return e.world.each(func(dst []*realm.Entity) []*realm.Entity {
		if e.member == nil {
			return dst
		}
		return e.core.Viewer.Seen(dst)
	})
}

// Saw returns where the player's screen showed target, to judge a hit by. sight
// is what the client's Sight returned when the player aimed. It reports false,
// and raises a signal, if target is not in view or has moved since a sight that
// is older than Movement.Rewind.
func (e *Entity[S]) Saw(target *Entity[S], sight uint64) (Pose, bool) {
	if e.member == nil || target == nil {
		return Pose{}, false
	}
	return e.world.realm.Rewind(e.core.Viewer, &target.core, motion.UnpackSight(sight), e.world.now())
}
