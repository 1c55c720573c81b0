// Package world is the Go client's side of an open world. It predicts the
// player's own walk, and gives the entities in view with a smooth position for
// any render time. docs/world.md is the manual.
//
// It imports package client and sim/grid, never the server.
package world

import (
	"context"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/avatar"
	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/sim/grid"
)

// A Point is a place: X and Y in cells, and Z, the height above the ground, all float64.
type Point = motion.Point

// A Pose is a Point with Facing, in radians from the X axis towards the Y axis,
// and whether the body is Moving.
type Pose = motion.Pose

// Options set up a [World]. Every field is optional.
//
// The callbacks run one at a time, in order with the client's own.
type Options[S proto.Message] struct {
	// OnWorld runs when the player is in a world: the first, another, or the same
	// after a resync. The entities of the one before have left by then.
	OnWorld func(seat *client.Seat)
	// OnEnter and OnLeave run, in turn, when an entity comes into view and leaves
	// it. The player's own is among them.
	OnEnter, OnLeave func(*Entity[S])
	// OnChange runs when an entity's State, Busy or Distant has changed.
	OnChange func(e *Entity[S], before S)
	// OnDisplaced runs when the server has overruled the player's movement.
	OnDisplaced func(Cause)
	// OnError gets what goes wrong in the background, such as a state that is no
	// S. For a map that cannot be fetched it runs beside the other callbacks.
	OnError func(error)

	// Maps are those that the game ships with, which need no download. They must not change.
	Maps []*grid.Map
	// Navigator returns the terrain of a world that has no grid. It must not use the World.
	Navigator func(seat *client.Seat) grid.Navigator
}

// A Cause is why the server overruled the player's movement.
type Cause uint8

// The causes.
const (
	Corrected   = Cause(motion.Corrected) // a request was illegal
	Late        = Cause(motion.Late)      // a stall outlasted the server's window
	Blocked     = Cause(motion.Blocked)   // a door closed in the way
	Teleported  = Cause(motion.Teleported)
	Stunned     = Cause(motion.Stunned) // or made busy
	KnockedBack = Cause(motion.KnockedBack)
	Led         = Cause(motion.Led) // the game walked, stopped or freed the player
)

// A World is whichever world the player is in, as its client sees it. The states
// of its entities are of type S. Its methods are safe for concurrent use.
type World[S proto.Message] struct {
	client  *client.Client
	options Options[S]
	born    time.Time
	atlas   atlas

	mu      sync.Mutex
	stay    *stay // nil outside a world
	timer   *time.Timer
	watched *client.Seat // the newest whose end is subscribed to
}

// A stay lasts from one welcome to the next.
type stay struct {
	seat    *client.Seat
	welcome *syspb.WorldWelcome
	cancel  context.CancelFunc  // ends the download of the map
	cells   []*syspb.WorldCells // that came before the map

	view       *avatar.View // nil until the map is there
	ground     ground
	clock      avatar.Clock
	announced  bool
	reportedAt float64
	packet     syspb.WorldInput
}

// Watch makes c follow the worlds that it is seated in, by its own Join or by
// the server. Call it once, before [client.Client.Connect].
func Watch[S proto.Message](c *client.Client, options Options[S]) *World[S] {
	w := &World[S]{client: c, options: options, born: time.Now(), atlas: atlas{shipped: options.Maps}}
	client.On(c, w.takeWelcome)
	client.On(c, w.takeCells)
	client.On(c, w.takeUpdate)
	return w
}

// now reads the world's clock, which has passed atLeast. The caller holds mu.
func (w *World[S]) now(atLeast float64) float64 {
	server := w.client.ServerTime().Sub(time.UnixMilli(w.stay.welcome.OriginMs))
	return w.stay.clock.Read(milliseconds(time.Since(w.born)), milliseconds(server), atLeast)
}

// at turns a time on the local clock into one on the world's. The caller holds mu.
func (w *World[S]) at(t time.Time) float64 { return w.now(0) - milliseconds(time.Since(t)) }

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// placed returns the view once it has the player's body, or nil. The caller holds mu.
func (w *World[S]) placed() *avatar.View {
	if s := w.stay; s != nil && s.view != nil && s.view.Placed() {
		return s.view
	}
	return nil
}

// Seat returns the player's seat in the world, for the game's own messages, or
// nil outside one.
func (w *World[S]) Seat() *client.Seat {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.placed() == nil {
		return nil
	}
	return w.stay.seat
}

// Map returns the world's cells as they are now, or nil if there are none. It
// never changes: a door that moves makes a new one.
func (w *World[S]) Map() *grid.Map {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.placed() == nil {
		return nil
	}
	return w.stay.ground.cells
}

// Self returns the player's own entity, or nil outside a world.
func (w *World[S]) Self() *Entity[S] {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.placed() == nil {
		return nil
	}
	return w.outer(w.stay.view.Entities[w.stay.welcome.Entity])
}

// Entity returns the entity in view with that id, or nil.
func (w *World[S]) Entity(id uint64) *Entity[S] {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.placed() == nil {
		return nil
	}
	return w.outer(w.stay.view.Entities[id])
}

// Entities returns those in view, the player's own among them, by id.
func (w *World[S]) Entities() (all []*Entity[S]) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if view := w.placed(); view != nil {
		for _, e := range view.Sorted() {
			all = append(all, w.outer(e))
		}
	}
	return all
}
