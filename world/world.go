package world

import (
	"errors"
	"iter"
	"log/slog"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/realm"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/internal/worldpack"
	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/grid"
)

// A Point is a place: X and Y in cells, and Z, the height above the ground, all
// float64. It travels in 64ths of a cell.
type Point = motion.Point

// A Pose is a Point with Facing, in radians from the X axis towards the Y axis,
// and whether the body is Moving.
type Pose = motion.Pose

// At returns a position of the kit's, such as a map's spawn point, as a Point.
func At(v fixed.Vec2) Point { return motion.At(v) }

// ErrNoGround refuses a place that has no open cell within 32 cells.
var ErrNoGround = errors.New("world: there is no open ground near that point")

// A World holds entities whose state is an S. Embed it in the struct that
// [Define] is given.
type World[S proto.Message] struct {
	kind    *kind
	room    *evenstep.Room
	realm   *realm.Realm
	origin  int64 // Unix ms at which the world's clock read 0
	players map[*evenstep.Member]*Entity[S]

	nav     grid.Navigator
	terrain grid.Terrain       // is nav, in a world with a map
	changed map[grid.Cell]bool // cells that differ from the kind's map: whether each is blocked

	// Set for a while after a move.
	returning map[string]returner[S] // by user
	awaited   map[*Entity[S]]uint64  // the id of an owner who is not back

	// Scratch.
	in    syspb.WorldInput
	out   syspb.WorldUpdate
	body  []byte
	found []*realm.Entity
}

func (w *World[S]) world() *World[S] { return w } //nolint:unused // called through an interface, which the linter misses on a generic type

func (w *World[S]) open(k *kind, room *evenstep.Room) {
	w.kind, w.room, w.players = k, room, make(map[*evenstep.Member]*Entity[S])
	w.origin = room.Now().UnixMilli() - 1
	width, height := int32(grid.MaxSide), int32(grid.MaxSide)
	if k.base != nil {
		w.terrain.Map, w.nav = k.base, &w.terrain
		width, height = k.base.Size()
	} else {
		w.nav = k.navigator()
	}
	w.realm = realm.New(k.core, (*shell[S])(w), w.nav, width, height)
}

func (w *World[S]) now() int64 { return w.room.Now().UnixMilli() - w.origin }

// Room returns the room that the world is.
func (w *World[S]) Room() *evenstep.Room { return w.room }

// Spawn adds an entity that the server moves, on the open ground nearest to at.
// It takes state over; nil is an empty one.
func (w *World[S]) Spawn(at Point, state S) (*Entity[S], error) {
	if _, found := w.realm.Ground(at); !found {
		return nil, ErrNoGround
	}
	return w.spawn(0, at, state), nil
}

func emptyState[S proto.Message]() (none S) { return none.ProtoReflect().Type().New().Interface().(S) }

// spawn takes a saved id, or 0 for a new one.
func (w *World[S]) spawn(id uint64, at Point, state S) *Entity[S] {
	if !state.ProtoReflect().IsValid() {
		state = emptyState[S]()
	}
	e := &Entity[S]{world: w, state: state}
	if e.core.Outer = e; id == 0 {
		w.realm.Spawn(&e.core, at, w.kind.speed, w.now())
	} else {
		w.realm.Respawn(&e.core, id, at, w.kind.speed, w.now())
	}
	w.kind.series.entities.Inc()
	return e
}

func (w *World[S]) admit(m *evenstep.Member, id uint64) *Entity[S] {
	e := w.spawn(id, w.kind.start, emptyState[S]())
	e.member, e.port, e.core.Owner, w.players[m] = m, inside.MemberOf(m), &e.core, e
	w.realm.Watch(&e.core)
	return e
}

func (w *World[S]) dismiss(e *Entity[S]) {
	if !e.Removed() {
		delete(w.players, e.member)
		w.realm.Remove(&e.core)
		w.kind.series.entities.Dec()
	}
}

func (w *World[S]) welcome(e *Entity[S]) {
	k := w.kind
	welcome := &syspb.WorldWelcome{
		Generation: uint32(w.realm.Watch(&e.core)), Entity: e.ID(), OriginMs: w.origin,
		TickMs: uint32(math.Round(k.core.TickMs)), IntervalMs: uint32(k.core.Interval), BodyLength: uint32(motion.Round(Point{X: k.bodyLength}).X),
		MapHash: k.hash, MapBytes: uint32(len(k.packed)),
	}
	for _, tier := range k.core.Tiers {
		welcome.TierMs = append(welcome.TierMs, uint32(math.Round(float64(tier.Period)*k.core.TickMs)))
	}
	welcome.Blocked, welcome.Opened = packCells(w.changed)
	if err := e.member.Send(welcome); err != nil {
		k.log.Sample(slog.LevelError, "a world's welcome cannot be sent", "kind", k.name, "error", err)
		e.member.Kick(nil)
	}
}

// Player returns the entity of a member, or nil once it has left.
func (w *World[S]) Player(m *evenstep.Member) *Entity[S] { return w.players[m] }

// Entity returns the entity with that id, or nil.
func (w *World[S]) Entity(id uint64) *Entity[S] {
	if e := w.realm.Entity(id); e != nil {
		return outer[S](e)
	}
	return nil
}

// Entities yields all entities, in no order. The loop may spawn and remove.
func (w *World[S]) Entities() iter.Seq[*Entity[S]] {
	return w.each(func(dst []*realm.Entity) []*realm.Entity { return append(dst, w.realm.Entities()...) })
}

// Near yields the entities that are now within radius cells of p, over the
// ground, in no order. The loop may spawn and remove.
func (w *World[S]) Near(p Point, radius float64) iter.Seq[*Entity[S]] {
	return w.each(func(dst []*realm.Entity) []*realm.Entity { return w.realm.Near(dst, p, radius, w.now()) })
}

// each yields what list appends. Loops may nest, so found is used as a stack.
func (w *World[S]) each(list func([]*realm.Entity) []*realm.Entity) iter.Seq[*Entity[S]] {
	return func(yield func(*Entity[S]) bool) {
		start := len(w.found)
		w.found = list(w.found)
		end := len(w.found)
		for i := start; i < end && (w.found[i].Removed() || yield(outer[S](w.found[i]))); i++ {
		}
		w.found = slices.Delete(w.found, start, end)
	}
}

// A shell is a world as its core sees it.
type shell[S proto.Message] World[S]

var updateID = (*syspb.WorldUpdate)(nil).WireType().ID

func (w *shell[S]) Send(v *realm.Viewer, packed []byte) {
	w.out.Packed = packed
	size := w.out.SizeVT()
	w.body = slices.Grow(w.body[:0], size)[:size]
	_, _ = w.out.MarshalToSizedBufferVT(w.body) // bytes always encode
	outer[S](v.Entity()).port.SendPacket(updateID, w.body)
}

func (w *shell[S]) Weak(v *realm.Viewer) bool { return outer[S](v.Entity()).member.Quality().Weak }

var errStateTooLarge = errors.New("it is over 16 KiB")

func (w *shell[S]) Encode(buf []byte, e *realm.Entity) ([]byte, bool) {
	buf, err := proto.MarshalOptions{Deterministic: true}.MarshalAppend(buf, outer[S](e).state)
	if err == nil && len(buf) > worldpack.MaxState {
		err = errStateTooLarge
	}
	if err != nil {
		w.kind.series.unsendable.Inc()
		w.kind.log.Sample(slog.LevelError, "an entity's state cannot be sent, so its viewers keep the last one", "kind", w.kind.name, "entity", e.ID, "error", err)
	}
	return buf, err == nil
}
