package evenstep

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/evenstep/evenstep/internal/bufpool"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/metrics"
	"github.com/evenstep/evenstep/internal/payload"
	"github.com/evenstep/evenstep/wire"
)

// dispatchState belongs to one of a session's two runners.
type dispatchState struct {
	seat       uint64 // of the message being handled
	input      *input // made on first use
	untilTimed uint8  // messages until one is timed
}

// dispatchOf returns the state of the runner that runs rt's messages.
func (s *Session) dispatchOf(rt *route) *dispatchState {
	if rt.express {
		return &s.express.dispatch
	}
	return &s.dispatch
}

type dueHooks struct {
	login, resync bool
	calls         callQueue // over HTTP, and from the game
}

// timedOneIn is how rarely a handler is timed; two clock reads for each
// message would cost as much as the rest of the dispatch.
const timedOneIn = 64

// startRunner makes sure that a runner will look at the session. The caller
// holds user.mu.
func (s *Session) startRunner() {
	if !s.running {
		s.running = true
		s.srv.pool.Go((*runner)(s))
	}
}

// A runner runs a session's hooks and messages one at a time. It exists only
// while there are any.
type runner Session

func (r *runner) Run() {
	s := (*Session)(r)
	for {
		s.user.mu.Lock()
		batch, due, stall := s.inbox.take(), s.due, s.stall
		s.due = dueHooks{}
		idle := batch == nil && due == dueHooks{}
		if idle && s.loggedOut {
			s.endLocked(wire.ErrLoggedOut)
		}
		ended := s.ended
		if ended != nil && (s.express != nil && s.express.running || s.porter.Busy()) {
			ended, idle = nil, true // what is still running starts this one again
		}
		if idle || ended != nil {
			s.reportQuiet()
			s.running = ended != nil // for good, so that finish runs once
		} else {
			s.link.Acknowledge()
			s.wakeWriter()
		}
		s.user.mu.Unlock()

		switch {
		case ended != nil:
			s.finish(ended)
			return
		case idle:
			return
		}
		if due.login {
			s.welcome()
		}
		if due.resync {
			s.runHooks(s.srv.config.OnResync, true)
		}
		if batch != nil {
			s.runBatch(batch.B, stall)
			batch.Release()
		}
		due.calls.run(s)
	}
}

func (s *Session) welcome() {
	s.runHooks(s.srv.config.OnLogin, false)
	s.user.mu.Lock()
	defer s.user.mu.Unlock()
	s.welcomed = true
	s.porter.Admit()
	s.startExpress()
}

func (s *Session) reportQuiet() {
	if s.quiet == nil {
		return
	}
	select {
	case <-s.quiet:
	default:
		close(s.quiet)
	}
}

// runHooks runs the game's hook, then those of the services.
func (s *Session) runHooks(hook func(context.Context, *Session), resync bool) {
	if hook != nil {
		_ = s.srv.guard("hook", func() error { hook(s.ctx, s); return nil })
	}
	for _, hook := range s.srv.onSession {
		_ = s.srv.guard("hook", func() error { hook(s, resync); return nil })
	}
}

func (s *Session) runBatch(batch []byte, stall stall) {
	reply := bufpool.Get()
	defer reply.Release()
	var m frame.Message
	// Messages of one type tend to come in runs, which share a look-up and a count.
	var rt *route
	run := 0
	defer func() { rt.count(run) }()
	for len(batch) > 0 && !s.over.Load() {
		var arrived time.Duration
		arrived, batch = nextInInbox(&m, batch)
		if rt == nil || rt.typ.ID != m.ID {
			rt.count(run)
			rt, run = s.srv.routes[m.ID], 0
		}
		run++
		err := s.awaitTurn(rt, m.ID, stall.earliestSent(arrived), arrived)
		if err == nil {
			err = s.handle(&s.dispatch, rt, &m, reply)
		}
		if err != nil {
			s.refuse(&m, err)
		}
	}
}

func (s *Session) refuse(m *frame.Message, err *wire.Error) {
	metrics.Count(s.srv.metrics.Refused, err)
	refusal := link.Refusal(m.ID, m.Call, err)
	if len(refusal.Body) > s.srv.limits.MaxMessage {
		refusal = link.Refusal(m.ID, m.Call, &wire.Error{Code: err.Code, Key: err.Key})
	}
	refusal.Sealed = m.Sealed
	_ = s.queue(refusal) // if it fails, the call ends as "outcome unknown"
}

// handle decodes m, runs its handler and queues the response, which it encodes
// in reply. rt may be nil.
func (s *Session) handle(d *dispatchState, rt *route, m *frame.Message, reply *bufpool.Buffer) (refusal *wire.Error) {
	srv := s.srv
	if srv.node != nil && len(srv.middleware) == 0 && !m.Error && s.belongsElsewhere(m.Seat, m.ID) {
		return s.passOn(rt, m, reply)
	}
	if refusal := rt.refusal(m); refusal != nil {
		return refusal
	}
	if m.Codec != 0 || len(m.Body) > rt.maxBody {
		return s.handleInflated(d, rt, m, reply)
	}
	defer func() {
		if v := recover(); v != nil {
			refusal = srv.recovered("handler", v, "type", rt.typ.Name, "user", s.user.id)
		}
	}()
	msg, refusal := s.decode(rt, m.Body)
	if refusal != nil {
		return refusal
	}
	d.seat = m.Seat
	rsp, err := s.timed(d, rt, msg)
	if err != nil {
		if s.over.Load() {
			return wire.ErrNoSession // most likely the handler's context ended
		}
		return srv.reasonFor(err, "type", rt.typ.Name, "user", s.user.id)
	}
	if m.ID.Kind() != wire.Request {
		return nil
	}
	if done, ok := rsp.(*encodedReply); ok {
		reply.B, done.body.B = done.body.B, reply.B
		done.body.Release()
	} else if err := srv.encodeResponse(reply, rt, rsp); err != nil {
		srv.log.Sample(slog.LevelError, "a response cannot be sent", "type", rt.typ.Name, "request", rt.codec.Describe(msg), "error", err)
		return wire.ErrInternal
	}
	s.respond(m, reply, rt.response.Compression)
	return nil
}

// refusal returns why m cannot take the route, which may be nil.
func (rt *route) refusal(m *frame.Message) *wire.Error {
	switch {
	case rt == nil || rt.upload != nil || m.Error || rt.express == m.Numbered():
		return wire.ErrUnknownMessage.With("id", m.ID)
	case rt.sealed && !m.Sealed:
		return wire.ErrSealingRequired
	}
	return nil
}

// respond turns the request m into its response, which keeps its call number
// and its seal.
func (s *Session) respond(m *frame.Message, reply *bufpool.Buffer, compression wire.Compression) {
	m.ID, m.Class, m.Seat, m.Keyed, m.Stamp, m.Body = m.ID.WithKind(wire.Response), wire.Control, 0, false, 0, reply.B
	payload.Compress(m, reply, compression, s.codec)
	_ = s.queue(m) // if it fails, the call ends as "outcome unknown"
}

func (s *Session) decode(rt *route, body []byte) (wire.Message, *wire.Error) {
	msg := rt.newMessage()
	if err := rt.codec.Decode(body, msg); err != nil {
		s.srv.log.Sample(slog.LevelWarn, "undecodable body", "type", rt.typ.Name, "codec", rt.codec.Name(), "user", s.user.id, "error", err)
		return nil, wire.ErrBadBody
	}
	if rt.hasTerms {
		return msg, s.srv.enforce(msg, s.version)
	}
	return msg, nil
}

func (s *Session) handleInflated(d *dispatchState, rt *route, m *frame.Message, reply *bufpool.Buffer) *wire.Error {
	inflated := bufpool.Get()
	defer inflated.Release()
	if err := payload.Inflate(m, inflated, s.codec, rt.maxBody); err != nil {
		return err
	}
	return s.handle(d, rt, m, reply)
}

func (s *Session) timed(d *dispatchState, rt *route, msg wire.Message) (wire.Message, error) {
	if d.untilTimed > 0 {
		d.untilTimed--
		return rt.handler(s.ctx, s, msg)
	}
	// A random gap, so that a client's rhythm cannot hide one type of message.
	d.untilTimed = uint8(rand.N(2*timedOneIn - 1))
	defer func(start time.Duration) { rt.handling.Observe((s.srv.now() - start).Seconds()) }(s.srv.now())
	return rt.handler(s.ctx, s, msg)
}
