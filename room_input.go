package evenstep

import (
	"context"
	"fmt"
	"time"

	"github.com/evenstep/evenstep/internal/bufpool"
	"github.com/evenstep/evenstep/wire"
)

// ticklessWindow stands in for the tick in the input budget of a room without one.
const ticklessWindow = 50 * time.Millisecond

// An input is a session's message on its way through a room. A runner has
// one, since it waits for each message before it runs the next.
type input struct {
	session *Session
	member  *Member
	handler roomHandler
	msg     wire.Message
	reply   encodedReply
	done    chan error
}

// An encodedReply is a response that was encoded on the room's loop, because it
// may point into the room's state.
type encodedReply struct {
	wire.Message
	body *bufpool.Buffer
}

// An inputBudget keeps one member from taking the loop's time from the others.
type inputBudget struct {
	round uint64        // a member's count is of this round
	until time.Duration // when the round ends, without a tick
	held  []*input
}

// sendToRoom runs msg in the room of the seat that it came with, and waits.
func (s *Session) sendToRoom(rt *route, msg wire.Message) (wire.Message, error) {
	d := s.dispatchOf(rt)
	s.user.mu.Lock()
	m := s.user.seat(d.seat)
	s.user.mu.Unlock()
	if m == nil {
		return nil, wire.ErrNoSeat
	}
	if s.over.Load() {
		return nil, wire.ErrNoSession // and the room may still hold the input
	}
	if d.input == nil {
		d.input = &input{session: s, done: make(chan error, 1)}
	}
	in := d.input
	err := in.submit(s.ctx, m, rt, msg)
	switch {
	case err != nil || in.reply.body == nil:
		return nil, err
	case len(s.srv.middleware) == 0:
		return &in.reply, nil
	}
	// Middleware may read the response, so it gets a copy of its own.
	defer in.reply.body.Release()
	rsp := rt.newResponse()
	return rsp, wire.CodecOf(rsp).Decode(in.reply.body.B, rsp)
}

// submit waits until msg has run. If ctx ends first, in must not be used again.
func (in *input) submit(ctx context.Context, m *Member, rt *route, msg wire.Message) (err error) {
	handler := rt.rooms[m.room.kind]
	switch {
	case handler == nil:
		return wire.ErrUnknownMessage.With("id", rt.typ.ID)
	case m.room.inDoubt():
		return errNoLedger
	}
	in.member, in.handler, in.msg, in.reply = m, handler, msg, encodedReply{}
	m.room.loop.Do(in)
	select {
	case err = <-in.done: // as it is when the room was idle
	default:
		select {
		case err = <-in.done:
		case <-ctx.Done():
			return wire.ErrNoSession
		}
	}
	in.member, in.msg = nil, nil
	return err
}

// unsendable does not wrap err, which is not the client's fault.
func unsendable(err error) error { return fmt.Errorf("the response cannot be sent: %s", err.Error()) }

// Run is the loop's part.
func (in *input) Run() {
	m := in.member
	r := m.room
	switch {
	case in.session.over.Load():
		in.done <- wire.ErrNoSession
	case m.state != seated:
		in.done <- wire.ErrNoSeat
	case !r.spend(m):
		r.hold(in)
	default:
		err := error(wire.ErrInternal)
		r.game(func() {
			if len(r.kind.packets) > 0 {
				r.runPackets() // so that an attack is judged after the step that came before it
			}
			err = in.handle()
		})
		if in.msg.WireType().ID.Kind() == wire.Request {
			m.flush()
		}
		in.done <- err
	}
}

func (in *input) handle() error {
	r := in.member.room
	rsp, err := in.handler(r.hooks.state(), in.member, in.msg)
	if err != nil || rsp == nil {
		return err
	}
	body := bufpool.Get()
	if err := r.srv.encodeBody(body, rsp); err != nil {
		return unsendable(err)
	}
	in.reply = encodedReply{rsp, body}
	return nil
}

// spend takes one input from m's budget, if any is left.
func (r *Room) spend(m *Member) bool {
	b := &r.budget
	if r.kind.period == 0 {
		if now := r.srv.now(); now >= b.until {
			b.round, b.until = b.round+1, now+ticklessWindow
		}
	}
	if m.round != b.round {
		m.round, m.inputs = b.round, 0
	}
	m.inputs++
	return m.inputs <= r.kind.inputsPerTick
}

func (r *Room) hold(in *input) {
	b := &r.budget
	r.kind.heldInputs.Inc()
	b.held = append(b.held, in)
	if r.kind.period == 0 && len(b.held) == 1 {
		r.After(b.until-r.srv.now(), r.nextBudget)
	}
}

// nextBudget starts a new round with the inputs that were held.
func (r *Room) nextBudget() {
	b := &r.budget
	b.round++
	held := b.held
	b.held = nil
	for _, in := range held {
		in.Run()
	}
}
