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
	"github.com/evenstep/evenstep/internal/ratelimit"
	"github.com/evenstep/evenstep/wire"
)

// dispatchState belongs to the session's runner.
type dispatchState struct {
	bucket     ratelimit.Bucket
	buckets    []ratelimit.Bucket // by route.bucket; made on first use
	seat       uint64             // of the message being handled
	input      *input             // made on first use
	untilTimed uint8              // messages until one is timed
}

type dueHooks struct{ login, resync bool }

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
		s.runHook(due.login, s.srv.config.OnLogin)
		s.runHook(due.resync, s.srv.config.OnResync)
		if batch != nil {
			s.runBatch(batch.B, stall)
			batch.Release()
		}
	}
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

func (s *Session) runHook(due bool, hook func(context.Context, *Session)) {
	if due && hook != nil {
		_ = s.srv.guard("hook", func() error { hook(s.ctx, s); return nil })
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
		err := s.pace(rt, m.ID, stall.earliestSent(arrived), arrived)
		switch {
		case err != nil:
		case rt == nil || m.Error:
			err = wire.ErrUnknownMessage.With("id", m.ID)
		default:
			err = s.handle(rt, &m, reply)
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
	_ = s.queue(refusal) // if it fails, the call ends as "outcome unknown"
}

// pace applies the rate limits: a request over them is refused, and anything
// else waits here for its turn.
func (s *Session) pace(rt *route, id wire.ID, sent, arrived time.Duration) *wire.Error {
	d := &s.dispatch
	wait, abuse := d.bucket.Offer(&s.srv.rate, sent, arrived)
	var own *ratelimit.Bucket
	if rt != nil && rt.rate.Limited() {
		if d.buckets == nil {
			d.buckets = make([]ratelimit.Bucket, s.srv.buckets)
		}
		own = &d.buckets[rt.bucket]
		ownWait, ownAbuse := own.Offer(&rt.rate, sent, arrived)
		wait, abuse = max(wait, ownWait), abuse || ownAbuse
	}
	if wait > 0 {
		if err := s.overLimit(rt, id, arrived+wait, abuse); err != nil {
			return err
		}
	}
	d.bucket.Take(&s.srv.rate, sent)
	if own != nil {
		own.Take(&rt.rate, sent)
	}
	return nil
}

func (s *Session) overLimit(rt *route, id wire.ID, fitsAt time.Duration, abuse bool) *wire.Error {
	name := "unknown"
	if rt != nil {
		name = rt.typ.Name
	}
	s.srv.metrics.Limited.WithLabelValues(name).Inc()
	if abuse {
		s.srv.log.Sample(slog.LevelWarn, "session kicked for steady abuse", "user", s.user.id, "type", name)
		s.end(wire.ErrAbuse.With("limit", "rate"))
		return wire.ErrAbuse
	}
	s.srv.log.Sample(slog.LevelWarn, "rate limit hit", "user", s.user.id, "type", name)
	wait := max(fitsAt-s.srv.now(), 0)
	if id.Kind() == wire.Request {
		return wire.ErrRateLimited.With("retry_ms", wait.Milliseconds()+1)
	}
	timer := time.NewTimer(wait)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-s.srv.draining.Done(): // it was acknowledged, so it runs while it still can
	case <-s.ctx.Done():
		return wire.ErrNoSession
	}
	return nil
}

// handle decodes m, runs its handler and queues the response.
func (s *Session) handle(rt *route, m *frame.Message, reply *bufpool.Buffer) (refusal *wire.Error) {
	srv := s.srv
	defer func() {
		if v := recover(); v != nil {
			refusal = srv.recovered("handler", v, "type", rt.typ.Name, "user", s.user.id)
		}
	}()
	msg := rt.newMessage()
	if err := rt.codec.Decode(m.Body, msg); err != nil {
		srv.log.Sample(slog.LevelWarn, "undecodable body", "type", rt.typ.Name, "codec", rt.codec.Name(), "user", s.user.id, "error", err)
		return wire.ErrBadBody
	}
	s.dispatch.seat = m.Seat
	rsp, err := s.timed(rt, msg)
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
		defer done.body.Release()
		reply = done.body
	} else if err := srv.encodeResponse(reply, m.ID, rsp); err != nil {
		srv.log.Sample(slog.LevelError, "a response cannot be sent", "type", rt.typ.Name, "request", rt.codec.Describe(msg), "error", err)
		return wire.ErrInternal
	}
	// If this fails, the call ends as "outcome unknown".
	_ = s.queue(&frame.Message{ID: m.ID.WithKind(wire.Response), Call: m.Call, Body: reply.B})
	return nil
}

func (s *Session) timed(rt *route, msg wire.Message) (wire.Message, error) {
	d := &s.dispatch
	if d.untilTimed > 0 {
		d.untilTimed--
		return rt.handler(s.ctx, s, msg)
	}
	// A random gap, so that a client's rhythm cannot hide one type of message.
	d.untilTimed = uint8(rand.N(2*timedOneIn - 1))
	defer func(start time.Duration) { rt.handling.Observe((s.srv.now() - start).Seconds()) }(s.srv.now())
	return rt.handler(s.ctx, s, msg)
}
