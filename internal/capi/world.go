package capi

// #include "bridge.h"
import "C"

import (
	"math"
	"time"
	"unsafe"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/client/world"
	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/grid"
)

// A message without fields keeps all of a state as unknown ones.
type (
	watched = world.World[*emptypb.Empty]
	entity  = world.Entity[*emptypb.Empty]
)

func stateOf(e *entity) []byte { return e.State().ProtoReflect().GetUnknown() }

// openGround is the terrain of a world without a grid, which the game alone knows.
type openGround struct{}

func (openGround) Clear(_, _ fixed.Vec2) bool { return true }

func (openGround) Route(dst []fixed.Vec2, from, to fixed.Vec2) ([]fixed.Vec2, bool) {
	return append(dst, from, to), true
}

//export evenstep_world_watch
func evenstep_world_watch(handle C.evenstep_session) C.evenstep_status {
	return withSession(handle, func(s *session) error {
		return s.beforeConnect(func() error {
			if s.world != nil {
				return fail(errState, "the session watches worlds already")
			}
			tell := func(kind C.uint32_t, e *entity) { s.queue.push(event{kind: kind, value: e.ID(), body: stateOf(e)}) }
			s.world = world.Watch(s.client, world.Options[*emptypb.Empty]{
				OnWorld: func(seat *client.Seat) {
					if self := s.world.Self(); self != nil {
						s.queue.push(event{kind: C.EVENSTEP_EVENT_WORLD, seat: s.handleOf(seat), value: self.ID()})
					}
				},
				OnEnter:     func(e *entity) { tell(C.EVENSTEP_EVENT_ENTITY_ENTER, e) },
				OnChange:    func(e *entity, _ *emptypb.Empty) { tell(C.EVENSTEP_EVENT_ENTITY_CHANGE, e) },
				OnLeave:     func(e *entity) { s.queue.push(event{kind: C.EVENSTEP_EVENT_ENTITY_LEAVE, value: e.ID()}) },
				OnDisplaced: func(c world.Cause) { s.queue.push(event{kind: C.EVENSTEP_EVENT_DISPLACED, value: uint64(c)}) },
				OnError:     func(err error) { s.queue.push(event{kind: C.EVENSTEP_EVENT_WORLD_ERROR, err: err}) },
				Navigator:   func(*client.Seat) grid.Navigator { return openGround{} },
			})
			return nil
		})
	})
}

// withWorld runs check, and then fn if the arguments were good.
func withWorld(handle C.evenstep_session, check func(*arguments), fn func(*watched) error) C.evenstep_status {
	return withSession(handle, func(s *session) error {
		var a arguments
		if check(&a); a.err != nil {
			return a.err
		}
		s.mu.Lock()
		w := s.world
		s.mu.Unlock()
		if w == nil {
			return fail(errState, "call evenstep_world_watch before connecting")
		}
		return fn(w)
	})
}

func findEntity(w *watched, id C.uint64_t) (*entity, error) {
	e := w.Self()
	if e == nil {
		return nil, world.ErrNoWorld
	}
	if id != 0 {
		if e = w.Entity(uint64(id)); e == nil {
			return nil, fail(errNotFound, "entity %d is not in view", id)
		}
	}
	return e, nil
}

func exportEntity(e, self *entity, now time.Time) C.evenstep_entity {
	p := e.Pose(now)
	return C.evenstep_entity{
		flags: flag(e == self, C.EVENSTEP_ENTITY_SELF) | flag(p.Moving, C.EVENSTEP_ENTITY_MOVING) |
			flag(e.Busy(), C.EVENSTEP_ENTITY_BUSY) | flag(e.Distant(), C.EVENSTEP_ENTITY_DISTANT),
		id: C.uint64_t(e.ID()), at: C.evenstep_point{x: C.double(p.X), y: C.double(p.Y), z: C.double(p.Z)},
		facing: C.double(p.Facing), speed: C.double(e.Speed()), sight: C.uint64_t(e.Sight(now)),
	}
}

//export evenstep_world_entities
func evenstep_world_entities(handle C.evenstep_session, out *C.evenstep_entity, capacity C.size_t, count *C.size_t) C.evenstep_status {
	var first []byte
	return withWorld(handle, func(a *arguments) {
		if result(a, "count", count); capacity > 0 {
			first = sized(a, "the first entity", out)
		}
	}, func(w *watched) error {
		all, self, now := w.Entities(), w.Self(), time.Now()
		if *count = C.size_t(len(all)); *count > capacity {
			return fail(errBuffer, "%d entities do not fit in %d", len(all), capacity)
		}
		for i, e := range all {
			writeAt(first, i, exportEntity(e, self, now))
		}
		return nil
	})
}

//export evenstep_world_entity
func evenstep_world_entity(handle C.evenstep_session, id C.uint64_t, out *C.evenstep_entity) C.evenstep_status {
	var to []byte
	return withWorld(handle, func(a *arguments) { to = sized(a, "entity", out) }, func(w *watched) error {
		e, err := findEntity(w, id)
		if err == nil {
			write(to, exportEntity(e, w.Self(), time.Now()))
		}
		return err
	})
}

//export evenstep_world_state
func evenstep_world_state(handle C.evenstep_session, id C.uint64_t, p unsafe.Pointer, capacity C.size_t, size *C.size_t) C.evenstep_status {
	var to buffer
	return withWorld(handle, func(a *arguments) { to = a.buffer(p, capacity, size) }, func(w *watched) error {
		e, err := findEntity(w, id)
		if err != nil {
			return err
		}
		return fill(to, stateOf(e))
	})
}

//export evenstep_world_map
func evenstep_world_map(handle C.evenstep_session, out *C.uint8_t, capacity C.size_t, width, height *C.uint32_t) C.evenstep_status {
	var cells []C.uint8_t
	return withWorld(handle, func(a *arguments) {
		result(a, "width", width)
		result(a, "height", height)
		cells = borrow(a, "cells", out, min(capacity, math.MaxInt32), math.MaxInt32)
	}, func(w *watched) error {
		m := w.Map()
		if m == nil {
			return fail(errNotFound, "the player is in no world that has a grid")
		}
		across, down := m.Size()
		if *width, *height = C.uint32_t(across), C.uint32_t(down); int(across)*int(down) > len(cells) {
			return fail(errBuffer, "%d by %d cells do not fit in %d", across, down, len(cells))
		}
		for i := range across * down {
			cells[i] = C.uint8_t(flag(!m.Open(grid.Cell{X: i % across, Y: i / across}), 1))
		}
		return nil
	})
}
