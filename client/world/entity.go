package world

import (
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/evenstep/evenstep/internal/avatar"
)

// An Entity is one that is in view. One that enters again is a new Entity with
// the same id. After it has left it keeps its last state and pose. Its methods
// are safe for concurrent use.
type Entity[S proto.Message] struct {
	world *World[S]
	stay  *stay
	core  *avatar.Entity

	// Guarded by the world's mu.
	state   S
	decoded []byte // what state is of
	valid   bool
	left    bool
	last    Pose
}

// outer needs mu.
func (w *World[S]) outer(e *avatar.Entity) *Entity[S] {
	if e == nil {
		return nil
	}
	if e.Outer == nil {
		e.Outer = &Entity[S]{world: w, stay: w.stay, core: e}
	}
	return e.Outer.(*Entity[S])
}

// ID returns the id that the server knows the entity by.
func (e *Entity[S]) ID() uint64 { return e.core.ID }

// State returns the newest state. Only read it: a change makes a new one.
func (e *Entity[S]) State() S {
	e.world.mu.Lock()
	defer e.world.mu.Unlock()
	_ = e.decode() // reported when it arrived, if there is anyone to tell
	return e.state
}

// decode needs mu. After a failure the state is empty.
func (e *Entity[S]) decode() (err error) {
	if e.valid && string(e.decoded) == string(e.core.State) {
		return nil
	}
	state := e.state.ProtoReflect().Type().New().Interface()
	if err = proto.Unmarshal(e.core.State, state); err != nil {
		proto.Reset(state)
		err = fmt.Errorf("world: the state of entity %d is no %T: %w", e.core.ID, state, err)
	}
	e.state, e.decoded, e.valid = state.(S), e.core.State, true
	return err
}

// Pose returns where to draw the entity at a time near the present, such as
// that of a frame. The player's own is predicted.
func (e *Entity[S]) Pose(at time.Time) Pose {
	e.world.mu.Lock()
	defer e.world.mu.Unlock()
	return e.pose(at)
}

func (e *Entity[S]) pose(at time.Time) Pose {
	switch {
	case e.left:
		return e.last
	case e.own():
		return e.stay.view.Pose(e.world.at(at))
	}
	return e.core.Pose(e.world.at(at))
}

func (e *Entity[S]) own() bool { return e.core.ID == e.stay.welcome.Entity }

// Sight names what Pose shows at that time. Send it with a shot, for the
// server's Entity.Saw.
func (e *Entity[S]) Sight(at time.Time) uint64 {
	e.world.mu.Lock()
	defer e.world.mu.Unlock()
	if e.left {
		return 0
	}
	return e.core.Sight(e.world.at(at)).Pack()
}

// Speed returns the speed that the server has given the entity, in cells a second.
func (e *Entity[S]) Speed() float64 {
	e.world.mu.Lock()
	defer e.world.mu.Unlock()
	if e.own() {
		return e.stay.view.Speed()
	}
	return e.core.Speed()
}

// Busy reports whether the entity is in a battle, or on its way to another world.
func (e *Entity[S]) Busy() bool {
	e.world.mu.Lock()
	defer e.world.mu.Unlock()
	return e.core.Busy
}

// Distant reports that the entity is so far off that it gets no updates. Its
// state and pose are then the last that came.
func (e *Entity[S]) Distant() bool {
	e.world.mu.Lock()
	defer e.world.mu.Unlock()
	return e.core.Distant
}
