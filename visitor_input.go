package evenstep

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/evenstep/evenstep/internal/bufpool"
	"github.com/evenstep/evenstep/internal/drop"
	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/varint"
	"github.com/evenstep/evenstep/wire"
)

// What a gateway passes on has been through its limits and its middleware.

// receiveFar checks and decodes a message that a gateway has not looked into.
func (s *Session) receiveFar(m *frame.Message) (*route, wire.Message, error) {
	rt := s.srv.routes[m.ID]
	refusal := rt.refusal(m)
	if refusal == nil && len(m.Body) > rt.maxBody {
		refusal = wire.ErrTooLarge.With("limit", rt.maxBody)
	}
	var msg wire.Message
	if refusal == nil {
		msg, refusal = s.decode(rt, m.Body)
	}
	if refusal != nil {
		return nil, nil, refusal
	}
	return rt, msg, nil
}

// input runs a member's message in its room. The body is a stream and a message.
func (n *node) input(ctx context.Context, from *trunkEnd, body []byte) ([]byte, error) {
	r := varint.Reader{Rest: body}
	var out frame.Message
	stream := r.Uint(math.MaxUint64)
	if readMessage(&r, &out); r.Bad {
		return nil, errBadRecord
	}
	m := from.lockMember(out.Seat)
	if m == nil {
		return nil, wire.ErrNoSeat
	}
	s, current := m.user.visitor, m.user.stream.number == stream
	m.user.mu.Unlock()
	if s == nil || !current {
		return nil, wire.ErrNoSession
	}
	rt, msg, err := s.receiveFar(&out)
	if err != nil {
		return nil, err
	}
	in := &input{session: s, done: make(chan error, 1)}
	if err := in.submit(ctx, m, rt, msg); err != nil || in.reply.body == nil {
		return nil, err
	}
	defer in.reply.body.Release()
	return append([]byte(nil), in.reply.body.B...), nil
}

// request runs the handler of a module that this node serves.
func (n *node) request(ctx context.Context, from *trunkEnd, req *fleet.Request) (fleet.Reply, error) {
	release, ok := (*insideServer)(n.srv).Hold()
	defer release()
	if !ok || from == nil {
		return fleet.Reply{}, errNoNode
	}
	body, err := n.runRequest(ctx, from, req)
	if refusal, ok := errors.AsType[*wire.Error](err); ok && refusal != nil {
		return fleet.Reply{Refusal: refusal}, nil
	}
	return fleet.Reply{Body: body}, err
}

func (n *node) runRequest(ctx context.Context, from *trunkEnd, req *fleet.Request) ([]byte, error) {
	var m frame.Message
	if frame.ParseRecord(&m, req.Message) == 0 {
		return nil, errBadRecord
	}
	s := from.standIn(&user{id: req.Visitor.User}, &req.Visitor)
	rt, msg, err := s.receiveFar(&m)
	switch {
	case err != nil:
		return nil, err
	case rt.session == nil:
		return nil, wire.ErrNoSeat
	}
	rsp, err := rt.session(ctx, s, msg)
	if err != nil || rt.response == nil {
		return nil, err
	}
	var reply bufpool.Buffer
	if err := n.srv.encodeResponse(&reply, rt, rsp); err != nil {
		return nil, unsendable(err)
	}
	return reply.B, nil
}

func (e *trunkEnd) takePacket(r *varint.Reader) {
	seat, stream, id := r.Uint(math.MaxUint64), r.Uint(math.MaxUint64), wire.ID(r.Uint(math.MaxUint32))
	srv := e.node.srv
	arrived := min(time.Duration(r.Uint(math.MaxInt64)), srv.now()) // the two clocks are not quite one
	m := e.lockMember(seat)
	if m == nil {
		srv.dropped(drop.NoSeat)
		return
	}
	m.user.mu.Unlock()
	if route := m.room.kind.packetRoute(id); route != nil {
		m.room.takePacket(packet{route: route, member: m, stream: stream, arrived: arrived}, r.Rest)
	} else {
		srv.dropped(drop.Malformed)
	}
}
