package evenstep

import (
	"context"
	"slices"

	"github.com/evenstep/evenstep/internal/bufpool"
	"github.com/evenstep/evenstep/internal/drop"
	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/payload"
	"github.com/evenstep/evenstep/wire"
)

// A gateway passes a message on by its seat, or else by its module, and waits
// until it has run, which keeps a session's messages in order across nodes. It
// decodes one only to show it to middleware, which needs the real session.

// belongsElsewhere reports whether another node handles such a message.
func (s *Session) belongsElsewhere(seat uint64, id wire.ID) bool {
	n := s.srv.node
	switch {
	case n == nil || s.far != nil:
		return false
	case seat != 0:
		return seat>>32 != uint64(n.Self.ID)
	}
	module := id.Module()
	return !slices.Contains(n.Self.Modules, module) && slices.ContainsFunc(n.Ledger.Nodes(), func(other fleet.Node) bool {
		return other.Ready && slices.Contains(other.Modules, module)
	})
}

// passOn is handle for a message that is not decoded here. rt may be nil, since
// the other node may be newer.
func (s *Session) passOn(rt *route, m *frame.Message, reply *bufpool.Buffer) *wire.Error {
	inflated := bufpool.Get()
	defer inflated.Release()
	if err := payload.Inflate(m, inflated, s.codec, payload.Limit(m.Class, s.srv.limits.MaxMessage)); err != nil {
		return err
	}
	body, err := s.forward(s.ctx, m)
	switch {
	case err != nil && s.over.Load():
		return wire.ErrNoSession
	case err != nil:
		return s.srv.reasonFor(err, "id", m.ID, "user", s.user.id)
	case m.ID.Kind() == wire.Request && reply != nil:
		var compression wire.Compression
		if rt != nil && rt.response != nil {
			compression = rt.response.Compression
		}
		reply.B = append(reply.B[:0], body...)
		s.respond(m, reply, compression)
	}
	return nil
}

// forwardDecoded is what middleware wraps when the handler is elsewhere.
func (s *Session) forwardDecoded(ctx context.Context, rt *route, seat uint64, msg wire.Message) (wire.Message, error) {
	buf := bufpool.Get()
	defer buf.Release()
	if err := s.srv.encodeBody(buf, msg); err != nil {
		return nil, err
	}
	body, err := s.forward(ctx, &frame.Message{ID: rt.typ.ID, Class: rt.typ.Class, Sealed: rt.sealed, Seat: seat, Body: buf.B})
	if err != nil || rt.newResponse == nil {
		return nil, err
	}
	rsp := rt.newResponse()
	return rsp, wire.CodecOf(rsp).Decode(body, rsp)
}

// forward returns the body of the response, if m is a request.
func (s *Session) forward(ctx context.Context, m *frame.Message) ([]byte, error) {
	n, u := s.srv.node, s.user
	out := frame.Message{ID: m.ID, Class: m.Class, Sealed: m.Sealed, Seat: m.Seat, Body: m.Body}
	if m.Seat == 0 {
		return s.forwardByModule(ctx, &out)
	}
	u.mu.Lock()
	var e *trunkEnd
	if f := u.farSeat(m.Seat); f != nil {
		e = f.end
	}
	number := u.stream.number
	u.mu.Unlock()
	if e == nil {
		return nil, wire.ErrNoSeat
	}
	n.bySeat.Inc()
	buf := bufpool.Get()
	defer buf.Release()
	buf.B = frame.AppendRecord(appendNumbers(buf.B, number), &out)
	return e.trunk.Call(ctx, "input", buf.B)
}

// forwardByModule keeps each user to one node for as long as it is there.
func (s *Session) forwardByModule(ctx context.Context, m *frame.Message) ([]byte, error) {
	n, u := s.srv.node, s.user
	n.byModule.Inc()
	u.mu.Lock()
	req := &fleet.Request{Visitor: *n.describe(u), Message: frame.AppendRecord(nil, m)}
	u.mu.Unlock()
	req.Visitor.Attrs, req.Visitor.Version = s.attrs, s.version // for a call over HTTP, which has no live session
	reply, err := withAnother(n, func() (fleet.NodeID, error) {
		nodes := n.takers(func(other *fleet.Node) bool { return slices.Contains(other.Modules, m.ID.Module()) })
		if id := favourite(nodes, u.id); id != 0 {
			return id, nil
		}
		return 0, errNoNode
	}, func(id fleet.NodeID) (fleet.Reply, error) { return ask[fleet.Reply](ctx, n, id, "request", req) })
	if reply.Refusal != nil {
		return nil, reply.Refusal
	}
	return reply.Body, err
}

// forwardPacket reports whether m was for another node's room. The caller holds
// user.mu.
func (s *Session) forwardPacket(m *frame.Message) bool {
	f := s.user.farSeat(m.Seat)
	if f == nil {
		return false
	}
	if k := s.srv.rooms.kinds[f.Kind]; k != nil && k.packetRoute(m.ID) == nil {
		return false
	}
	if m.Codec != 0 || len(m.Body) > inside.MaxPacket {
		s.srv.dropped(drop.Malformed)
		return true
	}
	e := s.express
	e.head = appendNumbers(e.head[:0], m.Seat, s.user.stream.number, uint64(m.ID), uint64(s.inbox.now))
	f.end.trunk.Send(fleet.PacketRecord, e.head, m.Body)
	return true
}
