package capi

// #include "bridge.h"
import "C"

import (
	"bytes"
	"context"
	"unsafe"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/tap"
	"github.com/evenstep/evenstep/wire"
)

type seat struct {
	named
	session *session
	seat    *client.Seat
	info    C.evenstep_seat_info
	texts   arena
}

func (s *seat) route() (*session, sender) { return s.session, s.seat }
func (s *seat) release()                  { s.texts.release() }

func (s *session) joined(taken *client.Seat) {
	t := &seat{session: s, seat: taken}
	t.info = C.evenstep_seat_info{
		number: C.uint64_t(taken.Number()), room_id: put(&t.texts, taken.RoomID()),
		kind: put(&t.texts, taken.Kind()), invite_code: put(&t.texts, taken.InviteCode()),
	}
	if s.adopt(&t.named, t) != nil {
		t.release()
		return
	}
	s.mu.Lock()
	s.seats[taken] = t
	s.mu.Unlock()
	s.queue.push(event{kind: C.EVENSTEP_EVENT_JOINED, seat: t.handle})
}

func (s *session) left(lost *client.Seat, reason error) {
	s.queue.push(event{kind: C.EVENSTEP_EVENT_LEFT, seat: s.handleOf(lost), err: reason})
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.seats, lost)
}

// handleOf returns 0 for nil, and for a seat that has ended.
func (s *session) handleOf(held *client.Seat) C.evenstep_seat {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.seats[held]; t != nil {
		return t.handle
	}
	return 0
}

func (a *arguments) roomArgs(name string, id C.uint32_t, p unsafe.Pointer, size C.size_t) wire.Message {
	if id == 0 {
		if size != 0 {
			a.refuse("%s has a size but no id", name)
		}
		return nil
	}
	m := newMessage(wire.ID(id))
	m.Data = bytes.Clone(a.body(name, C.in_data(p), size))
	return m
}

//export evenstep_join
func evenstep_join(handle C.evenstep_session, given C.in_join_options, out *C.evenstep_task) C.evenstep_status {
	return withSession(handle, func(s *session) error {
		var a arguments
		result(&a, "task", out)
		o := read(&a, "options", (*C.evenstep_join_options)(given))
		a.flags("options", o.flags, C.EVENSTEP_CREATE|C.EVENSTEP_PRIVATE)
		join := client.JoinOptions{
			InviteCode: a.text("invite_code", o.invite_code), RoomID: a.text("room_id", o.room_id), Kind: a.text("kind", o.kind),
			Args: a.roomArgs("join_args", o.join_args_id, o.join_args, o.join_args_size),
		}
		room := client.RoomOptions{
			Kind: join.Kind, Private: o.flags&C.EVENSTEP_PRIVATE != 0, JoinArgs: join.Args,
			RoomArgs: a.roomArgs("room_args", o.room_args_id, o.room_args, o.room_args_size),
		}
		create, existing := o.flags&C.EVENSTEP_CREATE != 0, join.InviteCode != "" || join.RoomID != ""
		switch {
		case o.reserved != 0:
			a.refuse("options sets a field that is newer than this library")
		case !existing && join.Kind == "":
			a.refuse("options needs an invite_code, a room_id or a kind")
		case create && existing:
			a.refuse("EVENSTEP_CREATE takes a kind, and no invite_code or room_id")
		case !create && (room.Private || room.RoomArgs != nil):
			a.refuse("EVENSTEP_PRIVATE and room_args need EVENSTEP_CREATE")
		}
		if a.err != nil {
			return a.err
		}
		return s.request(o.timeout_ms, out, func(ctx context.Context, t *task) (err error) {
			if create {
				t.seat, err = s.client.CreateRoom(ctx, room)
			} else {
				t.seat, err = s.client.Join(ctx, join)
			}
			return err
		})
	})
}

//export evenstep_list_rooms
func evenstep_list_rooms(handle C.evenstep_session, given C.in_text, out *C.evenstep_task) C.evenstep_status {
	return withSession(handle, func(s *session) error {
		var a arguments
		result(&a, "task", out)
		need(&a, "kind", (*C.char)(given))
		kind := a.text("kind", given)
		if a.err != nil {
			return a.err
		}
		return s.request(0, out, func(ctx context.Context, t *task) error {
			rooms, err := s.client.ListRooms(ctx, kind)
			for i := range rooms {
				s.queue.push(event{kind: C.EVENSTEP_EVENT_ROOM, task: t.handle, room: &rooms[i]})
			}
			return err
		})
	})
}

//export evenstep_seat_leave
func evenstep_seat_leave(handle C.evenstep_seat, out *C.evenstep_task) C.evenstep_status {
	return guard(func() error {
		var a arguments
		result(&a, "task", out)
		if s := find[*seat](&a, "a seat", handle); a.err == nil {
			return s.session.request(0, out, func(ctx context.Context, _ *task) error { return s.seat.Leave(ctx) })
		}
		return a.err
	})
}

//export evenstep_seat_get_info
func evenstep_seat_get_info(handle C.evenstep_seat, out *C.evenstep_seat_info) C.evenstep_status {
	return guard(func() error {
		var a arguments
		if s, to := find[*seat](&a, "a seat", handle), sized(&a, "info", out); a.err == nil {
			write(to, s.info)
		}
		return a.err
	})
}

//export evenstep_seat_view
func evenstep_seat_view(handle C.evenstep_seat, given C.in_type, p unsafe.Pointer, capacity C.size_t, size *C.size_t) C.evenstep_status {
	return guard(func() error {
		var a arguments
		s, m, to := find[*seat](&a, "a seat", handle), a.message(given, wire.Sync), a.buffer(p, capacity, size)
		if a.err != nil {
			return a.err
		}
		if body, ok := tap.View(s.seat, &m.typ); ok {
			return fill(to, body)
		}
		return fail(errNotFound, "the room has published no view %v to this seat", m.typ.ID)
	})
}
