package matchmaking

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/metrics"
	"github.com/evenstep/evenstep/wire"
)

// longestClaim is beyond any that Config allows.
const longestClaim = 2 * time.Hour

// A stub is a gateway's part of a ticket: the berths of the players whose
// sessions it holds. It is guarded by desk.mu.
type stub struct {
	*entry
	queue    *Queue
	sessions []*evenstep.Session
	unwatch  []func() bool
	entered  bool // every gateway has made its stub
	claim    *claim
	doom     *wire.Error // what ends it, unless the claim does
	over     bool
	reason   error
	done     chan struct{}
}

// A claim keeps a stub from ending, and from other claims.
type claim struct {
	id     string
	by     fleet.NodeID
	expiry *time.Timer
}

func (st *stub) leads() bool { return st.Players[0].Node == st.queue.desk.Ledger.Self() }

func (st *stub) locked(fn func()) func() {
	return func() {
		st.queue.desk.mu.Lock()
		defer st.queue.desk.mu.Unlock()
		fn()
	}
}

func (st *stub) hold(id string, by fleet.NodeID, limit time.Duration) {
	c := &claim{id: id, by: by}
	st.claim = c
	c.expiry = time.AfterFunc(limit+grace, st.locked(func() {
		if st.claim == c {
			st.abandon()
		}
	}))
}

func (st *stub) release() {
	if st.claim != nil {
		st.claim.expiry.Stop()
		st.claim = nil
	}
}

// wait puts the stub in the queue, or back in it.
func (st *stub) wait() {
	st.release()
	if !st.entered {
		st.entered = true
		if st.leads() {
			st.queue.series.waiting.Inc()
			st.queue.feed.touch(st.ID)
		}
	}
	if st.doom != nil {
		st.stop(st.doom)
	}
}

// abandon ends a stub whose claim will never be settled. It cannot wait on,
// since its match may have started.
func (st *stub) abandon() { st.end(verdict{Reason: wire.ErrOutcomeUnknown}) }

// stop ends the ticket for a reason of this gateway's, and tells the others.
func (st *stub) stop(reason *wire.Error) {
	if st.over {
		return
	}
	if st.claim != nil {
		st.doom = cmp.Or(st.doom, reason)
		return
	}
	st.end(verdict{Reason: reason})
	d := st.queue.desk
	for _, node := range st.nodes() {
		if node != d.Ledger.Self() {
			d.later(func(ctx context.Context) { quitCall.insist(ctx, d, node, quitReq{st.ID, reason}) })
		}
	}
}

// checkSessions does not wait for the news that one has ended.
func (st *stub) checkSessions() {
	for _, s := range st.sessions {
		if s.Context().Err() != nil {
			st.stop(wire.ErrNoSession.With("user", s.UserID()))
		}
	}
}

// end is the only way out, and is taken once.
func (st *stub) end(v verdict) {
	q, d := st.queue, st.queue.desk
	st.release()
	label := "matched"
	if st.over = true; v.Reason != nil {
		st.reason, label = v.Reason, metrics.Label(v.Reason)
	}
	close(st.done)
	delete(d.stubs, st.ID)
	q.stubs--
	for _, s := range st.sessions {
		delete(d.berths, s.UserID())
	}
	for _, unwatch := range st.unwatch {
		unwatch()
	}
	if !st.entered {
		return
	}
	result := Result{Ticket: st.ID, Reason: st.reason, Match: v.Match, Team: v.Team, Waited: max(d.now()-st.Since, 0)}
	if st.leads() {
		q.series.waiting.Dec()
		q.series.ended.WithLabelValues(label).Inc()
		q.series.waited.WithLabelValues(label).Observe(result.Waited.Seconds())
		q.feed.drop(st.ID)
	}
	for _, s := range st.sessions {
		if q.config.OnEnd != nil {
			d.later(func(context.Context) { d.guard(func() { q.config.OnEnd(s, result) }) })
		}
	}
}

func (d *desk) open(ctx context.Context, from fleet.NodeID, req openReq) (none, error) {
	q := d.queues[req.Queue]
	if q == nil || req.Ticket == nil || len(req.Ticket.Players) == 0 {
		return none{}, wire.ErrUnknownMessage
	}
	st := &stub{entry: req.Ticket, queue: q, done: make(chan struct{})}
	for _, p := range st.Players {
		if p.Node == d.Ledger.Self() {
			s := d.Server.Session(string(p.User))
			if s == nil || d.Inside.Fleet().Holder(s) != p.Node {
				return none{}, wire.ErrNoSession.With("user", string(p.User))
			}
			st.sessions = append(st.sessions, s)
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.closed || ctx.Err() != nil:
		return none{}, wire.ErrUnavailable.With("cause", "gateway")
	case q.stubs >= maxListed:
		return none{}, wire.ErrServerFull
	}
	for _, s := range st.sessions {
		if earlier := d.berths[s.UserID()]; earlier != nil {
			if earlier.checkSessions(); !earlier.over {
				return none{}, wire.ErrAlreadyQueued.With("user", s.UserID())
			}
		}
	}
	d.stubs[st.ID] = st
	q.stubs++
	for _, s := range st.sessions {
		d.berths[s.UserID()] = st
		st.unwatch = append(st.unwatch, context.AfterFunc(s.Context(), st.locked(st.checkSessions)))
	}
	st.unwatch = append(st.unwatch, time.AfterFunc(q.config.Timeout, st.locked(func() { st.stop(wire.ErrNoMatch) })).Stop)
	if req.Claim != "" {
		st.hold(req.Claim, from, callTimeout)
	} else {
		st.wait()
	}
	return none{}, nil
}

func (d *desk) claim(ctx context.Context, from fleet.NodeID, req claimReq) (rsp claimRsp, _ error) {
	// Without its lease this node's users may have sessions, and tickets, elsewhere.
	sound := d.Ledger.Sound()
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, id := range req.Tickets {
		st := d.stubs[id]
		if st != nil {
			st.checkSessions()
		}
		switch {
		case st == nil || st.over:
			rsp.Gone = append(rsp.Gone, id)
		case st.claim != nil || !sound || ctx.Err() != nil:
			rsp.Busy = append(rsp.Busy, id)
		default:
			st.hold(req.Claim, from, req.For)
		}
	}
	return rsp, nil
}

func (d *desk) settle(_ context.Context, _ fleet.NodeID, req settleReq) (none, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for id, v := range req.Verdicts {
		switch st := d.stubs[id]; {
		case st == nil || st.claim == nil || st.claim.id != req.Claim:
		case v.Matched || v.Forget || wire.ErrOutcomeUnknown.Is(v.Reason):
			st.end(v)
		default:
			st.doom = cmp.Or(st.doom, v.Reason)
			st.wait()
		}
	}
	return none{}, nil
}

func (d *desk) quit(_ context.Context, _ fleet.NodeID, req quitReq) (none, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch st, reason := d.stubs[req.Ticket], cmp.Or(req.Reason, wire.ErrTicketCancelled); {
	case st == nil:
	case st.claim != nil:
		st.doom = cmp.Or(st.doom, reason)
	default:
		st.end(verdict{Reason: reason})
	}
	return none{}, nil
}

func (d *desk) cancel(ctx context.Context, _ fleet.NodeID, req userReq) (cancelRsp, error) {
	reason := wire.ErrTicketCancelled.With("user", string(req.User))
	d.mu.Lock()
	st := d.berths[string(req.User)]
	if st != nil {
		st.stop(reason)
	}
	d.mu.Unlock()
	if st == nil {
		return cancelRsp{}, nil
	}
	select {
	case <-st.done:
		return cancelRsp{errors.Is(st.reason, wire.ErrTicketCancelled)}, nil
	case <-ctx.Done():
		return cancelRsp{}, wire.ErrOutcomeUnknown
	}
}

func (d *desk) look(_ context.Context, _ fleet.NodeID, req userReq) (rsp lookRsp, _ error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if st := d.berths[string(req.User)]; st != nil {
		rsp.Queue = st.queue.name
	}
	return rsp, nil
}
