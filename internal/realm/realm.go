// Package realm is the server's side of a world: its entities, who sees which,
// and what each viewer is sent. It is a state machine: it starts no goroutine,
// reads no clock and takes no lock. Times are milliseconds on the world's
// clock, and never run backwards.
package realm

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/worldpack"
	"github.com/evenstep/evenstep/sim/grid"
)

// A Tier is a ring round a viewer.
type Tier struct {
	Radius float64 // in cells
	Period uint32  // ticks between updates, or 0 for presence only
}

// Config is a world's settings, with nothing left to default.
type Config struct {
	motion.Rules
	TickMs     float64
	Tiers      []Tier  // by rising radius
	Hysteresis float64 // the share of a radius by which a ring must be overstepped
	MaxVisible int
	// Bytes and Updates are a viewer's budget for a tick.
	Bytes, Updates float64
	Rewind         int64
	OwnerOnly      []protowire.Number
}

// Experiment, if set by the lab, changes the settings of a kind of world.
var Experiment func(kind string, config *Config)

// A Shell is what a realm calls out to. No method may call back into it.
type Shell interface {
	// Encode appends the entity's state, or reports false.
	Encode(buf []byte, e *Entity) ([]byte, bool)
	// Send sends an update, and keeps no reference to it.
	Send(v *Viewer, packed []byte)
	// Weak reports whether the viewer's link is. It is asked once a second.
	Weak(v *Viewer) bool
}

// A Happening is something that game code may want to act on.
type Happening struct {
	Kind   HappeningKind
	Entity *Entity
	Other  *Entity // that entered or left Entity's view
	// Of a refusal: why, and how far the claim was from where the server has the body.
	Refusal  motion.Refusal
	Distance float64
}

// A HappeningKind tells Happenings apart.
type HappeningKind uint8

// The kinds of Happening.
const (
	Entered HappeningKind = iota
	Exited
	Arrived
	Refused
)

// Tally counts a realm's work. Its reader resets it.
type Tally struct {
	Moves, StaleMoves int
	Updates           [worldpack.MaxTiers]int
	Bytes             int
	// Each viewer adds a sample a second: updates that its budget put off, and
	// its round trip in ms, if it has a new one.
	Backlogs, RoundTrips []float64
}

// A Realm is one world.
type Realm struct {
	// Visible, if set, says whether a viewer's entity may see another.
	Visible func(viewer, e *Entity) bool
	// Watches says whether to report Entered and Exited.
	Watches bool
	// Happenings grow until their reader takes them.
	Happenings []Happening
	Tally      Tally

	config   Config
	shell    Shell
	terrain  terrain
	index    index
	entities []*Entity // in no order
	byID     map[uint64]*Entity
	lastID   uint64
	tick     uint32 // from 1; nine years' worth at 15 Hz
	tickedAt int64
	fastest  float64 // of any speed so far, to pad a search of the index
	marks    []mark
	// A slot that is freed waits a tick, so that every viewer has seen its entity go.
	freeSlots, freedSlots []uint32
	rings                 []ring
	second                uint32
	scanGap               uint32

	// Scratch.
	input      worldpack.Input
	path       []motion.Spot
	leg        motion.Leg
	encoded    []byte
	packet     []byte
	due        []*sight
	candidates []candidate
	scans      uint32
}

const (
	// scanMs is how often a viewer looks round, unless something appears.
	scanMs = 333
	// stray is how far, in cells, the index may be behind an entity at a tick.
	stray = 1.0
)

// New returns an empty realm. width and height, in cells, only size its index.
func New(config Config, shell Shell, nav grid.Navigator, width, height int32) *Realm {
	r := &Realm{
		config: config, shell: shell, byID: make(map[uint64]*Entity), tick: 1,
		second: max(uint32(1000/config.TickMs+0.5), 1), scanGap: max(uint32(scanMs/config.TickMs+0.5), 1),
	}
	for _, tier := range config.Tiers {
		outer := tier.Radius * (1 + config.Hysteresis)
		r.rings = append(r.rings, ring{float32(tier.Radius * tier.Radius), float32(outer * outer)})
	}
	r.terrain = terrain{Navigator: nav, grace: config.Grace()}
	r.index.init(r.Reach()/2, width, height)
	return r
}

// Reach returns the distance beyond which nothing stays in view.
func (r *Realm) Reach() float64 {
	return r.config.Tiers[len(r.config.Tiers)-1].Radius * (1 + r.config.Hysteresis)
}

// Entities returns the entities, in no order. The slice is the realm's.
func (r *Realm) Entities() []*Entity { return r.entities }

// Entity returns the entity with that id, or nil.
func (r *Realm) Entity(id uint64) *Entity { return r.byID[id] }

// Tick moves everything on to now and sends each viewer its update.
func (r *Realm) Tick(now int64) {
	r.tickedAt = now
	r.terrain.forget(now)
	for _, e := range r.entities {
		r.advance(e, now)
	}
	// Bucket by bucket, so that one viewer finds in the cache what the last one saw.
	for _, bucket := range r.index.buckets {
		for i := range bucket {
			if v := bucket[i].entity.Viewer; v != nil {
				r.serve(v, now)
			}
		}
	}
	r.freeSlots, r.freedSlots = append(r.freeSlots, r.freedSlots...), r.freedSlots[:0]
	r.tick++
}

// Near appends the entities that are within radius cells of p at now.
func (r *Realm) Near(dst []*Entity, p motion.Point, radius float64, now int64) []*Entity {
	if !(radius >= 0) {
		return dst
	}
	pad := stray + r.fastest/motion.Unit*float64(now-r.tickedAt)/1000
	for bucket := range r.index.around(motion.Round(p).Point(), radius+pad) {
		for i := range bucket {
			if e := bucket[i].entity; motion.Span(p, e.Pose(float64(now)).Point) <= radius {
				dst = append(dst, e)
			}
		}
	}
	return dst
}
