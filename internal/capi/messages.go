package capi

// #include "bridge.h"
import "C"

import (
	"bytes"
	"context"
	"slices"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/payload"
	"github.com/evenstep/evenstep/internal/tap"
	"github.com/evenstep/evenstep/wire"
)

// A message is a body of a type that only the game knows.
type message struct {
	wire.Bytes
	typ            wire.Type
	key            uint64
	responseSealed bool
}

func (m *message) WireType() *wire.Type { return &m.typ }
func (m *message) WireKey() uint64      { return m.key }

func (m *message) NewResponse() *message {
	response := newMessage(m.typ.ID.WithKind(wire.Response))
	response.typ.Sealed = m.responseSealed
	return response
}

func newMessage(id wire.ID) *message {
	return &message{typ: wire.Type{ID: id, Name: "the message", Codec: wire.Raw()}}
}

// message reads a type, which must be of one of the kinds.
func (a *arguments) message(given C.in_type, kinds ...wire.Kind) *message {
	t := read(a, "type", (*C.evenstep_type)(given))
	has := func(bit C.uint32_t) bool { return t.flags&bit != 0 }
	a.flags("type", t.flags, 2*C.EVENSTEP_OWN_MODULE-1)
	m := newMessage(wire.ID(t.id))
	typ := &m.typ
	typ.Class, m.responseSealed = wire.Class(t.message_class), has(C.EVENSTEP_RESPONSE_SEALED)
	typ.Sealed, typ.Keyless, typ.Idempotent = has(C.EVENSTEP_SEALED), has(C.EVENSTEP_KEYLESS), has(C.EVENSTEP_IDEMPOTENT)
	if has(C.EVENSTEP_COMPRESS_NEVER) {
		typ.Compression = wire.CompressNever
	} else if has(C.EVENSTEP_COMPRESS_FROM_64) {
		typ.Compression = wire.CompressFrom64
	}
	if toServer := has(C.EVENSTEP_TO_SERVER); toServer != has(C.EVENSTEP_TO_CLIENT) {
		if typ.Direction = wire.ToClient; toServer {
			typ.Direction = wire.ToServer
		}
	}
	const rooms, worlds = 240, 242
	own := has(C.EVENSTEP_OWN_MODULE) && (typ.ID.Module() == rooms || typ.ID.Module() == worlds)
	switch err := payload.Check(typ); {
	case typ.ID.Reserved() && !own:
		a.refuse("the id %v is of module 0 or 240 to 255, which are Evenstep's", typ.ID)
	case !slices.Contains(kinds, typ.ID.Kind()):
		a.refuse("the id %v ends in the kind %d, and this function takes %d", typ.ID, typ.ID.Kind(), slices.Clone(kinds))
	case t.message_class > C.EVENSTEP_BULK:
		a.refuse("there is no message_class %d", t.message_class)
	case err != nil:
		a.refuse("%v", err)
	}
	return m
}

// A target is a session or a seat.
type target interface{ route() (*session, sender) }

type sender interface {
	client.Target
	Send(wire.Message) error
}

func (s *session) route() (*session, sender) { return s, s.client }

//export evenstep_send
func evenstep_send(handle C.uint64_t, typ C.in_type, key C.uint64_t, body C.in_data, size C.size_t) C.evenstep_status {
	return guard(func() error {
		var a arguments
		to, m := find[target](&a, "a session or a seat", handle), a.message(typ, wire.Notify)
		if m.Data, m.key = a.body("body", body, size), uint64(key); m.typ.Class == wire.Bulk {
			a.refuse("a bulk notify goes by evenstep_upload")
		}
		if a.err != nil {
			return a.err
		}
		_, via := to.route()
		return via.Send(m)
	})
}

//export evenstep_call
func evenstep_call(handle C.uint64_t, typ C.in_type, body C.in_data, size C.size_t, timeoutMs C.uint32_t, out *C.evenstep_task) C.evenstep_status {
	return guard(func() error {
		var a arguments
		result(&a, "task", out)
		to, m := find[target](&a, "a session or a seat", handle), a.message(typ, wire.Request)
		if m.Data = bytes.Clone(a.body("body", body, size)); a.err != nil {
			return a.err
		}
		s, via := to.route()
		return s.request(timeoutMs, out, func(ctx context.Context, t *task) error {
			response, err := client.Call(ctx, via, m)
			if err == nil {
				t.response = event{id: response.typ.ID, body: response.Data}
			}
			return err
		})
	})
}

//export evenstep_subscribe
func evenstep_subscribe(handle C.evenstep_session, given C.in_type) C.evenstep_status {
	return withSession(handle, func(s *session) error {
		var a arguments
		typ := a.message(given, wire.Notify, wire.Sync).WireType()
		if a.err != nil {
			return a.err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if cancel := s.subscriptions[typ.ID]; cancel != nil {
			cancel()
		}
		if typ.Class == wire.Bulk {
			s.subscriptions[typ.ID] = tap.OnBulk(s.client, typ, func(description []byte, in wire.Incoming) error {
				return s.download(typ.ID, description, in)
			})
			return nil
		}
		s.subscriptions[typ.ID] = tap.Subscribe(s.client, typ, func(body []byte, from any) {
			s.queue.push(event{kind: C.EVENSTEP_EVENT_MESSAGE, id: typ.ID, body: body, seat: s.handleOf(from.(*client.Seat))})
		})
		return nil
	})
}

//export evenstep_unsubscribe
func evenstep_unsubscribe(handle C.evenstep_session, id C.uint32_t) C.evenstep_status {
	return withSession(handle, func(s *session) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		cancel := s.subscriptions[wire.ID(id)]
		if cancel == nil {
			return fail(errNotFound, "there is no subscription to %v", wire.ID(id))
		}
		cancel()
		delete(s.subscriptions, wire.ID(id))
		return nil
	})
}
