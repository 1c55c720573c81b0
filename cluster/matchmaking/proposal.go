package matchmaking

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/wire"
)

// rest is how long a ticket is left out after it could not be claimed or seated.
const rest = 500 * time.Millisecond

// A proposal is one try at a match, or at places in an offer.
type proposal struct {
	*matcher
	id    string
	parts []*part
	offer *listing
}

type part struct {
	*listing
	team    int
	verdict verdict
	tired   bool
}

// launch keeps the listings out of later rounds while the proposal runs. One
// that has claimed its tickets outlasts the term, and holds a leaving node.
func (p *proposal) launch(term context.Context, seat func(context.Context) outcome) {
	p.mark(1)
	p.desk.Inside.Go(func(context.Context) {
		defer p.mark(-1)
		select {
		case p.slots <- struct{}{}:
			defer func() { <-p.slots }()
		case <-term.Done():
			return
		}
		release, ok := p.desk.Inside.Hold()
		if !ok {
			return
		}
		defer release()
		p.run(seat)
	})
}

func (p *proposal) mark(busy int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.offer != nil {
		p.offer.busy += busy
	}
	for _, pt := range p.parts {
		pt.busy += busy
		if pt.verdict != (verdict{}) {
			delete(p.listings, pt.entry.ID)
		} else if pt.tired {
			pt.rested = time.Now().Add(rest)
		}
	}
}

func (p *proposal) run(seat func(context.Context) outcome) {
	byNode := make(map[fleet.NodeID][]*part)
	for _, pt := range p.parts {
		for _, node := range pt.entry.nodes() {
			byNode[node] = append(byNode[node], pt)
		}
	}
	// Counted from before the claims, so that the hook's time is up before they lapse.
	latest, cancel := context.WithTimeout(p.alive, callTimeout+p.config.StartTimeout)
	defer cancel()
	result := "unclaimed"
	if p.claim(byNode) && p.inOffice() && latest.Err() == nil {
		ctx, cancel := context.WithTimeout(latest, p.config.StartTimeout)
		result = p.judge(seat(ctx))
		cancel()
	}
	p.series.proposals.WithLabelValues(result).Inc()
	var wg sync.WaitGroup
	for node, parts := range byNode {
		req := settleReq{p.id, make(map[string]verdict)}
		for _, pt := range parts {
			req.Verdicts[pt.entry.ID] = pt.verdict
		}
		wg.Go(func() { settleCall.insist(p.alive, p.desk, node, req) })
	}
	wg.Wait()
}

// claim reports whether every berth is now this proposal's.
func (p *proposal) claim(byNode map[fleet.NodeID][]*part) bool {
	var (
		wg sync.WaitGroup
		mu sync.Mutex
	)
	for node, parts := range byNode {
		req := claimReq{Claim: p.id, For: callTimeout + p.config.StartTimeout}
		for _, pt := range parts {
			req.Tickets = append(req.Tickets, pt.entry.ID)
		}
		wg.Go(func() {
			rsp, err := claimCall.call(p.alive, p.desk, node, callTimeout, req)
			mu.Lock()
			defer mu.Unlock()
			for _, pt := range parts {
				switch {
				case slices.Contains(rsp.Gone, pt.entry.ID):
					// For the rest of a party, in case the true reason does not reach it first.
					pt.verdict.Reason = wire.ErrTicketCancelled
					if p.desk.now()-pt.entry.Since >= p.config.Timeout {
						pt.verdict.Reason = wire.ErrNoMatch
					}
				case err != nil || slices.Contains(rsp.Busy, pt.entry.ID):
					pt.tired = true
				}
			}
		})
	}
	wg.Wait()
	return !slices.ContainsFunc(p.parts, func(pt *part) bool { return pt.tired || pt.verdict.Reason != nil })
}

// judge gives each ticket its verdict, and returns a label for the outcome.
func (p *proposal) judge(out outcome) string {
	for _, pt := range p.parts {
		blamed := slices.ContainsFunc(pt.entry.Players, func(e entrant) bool { return string(e.User) == string(out.Blamed) })
		switch {
		case out.Matched:
			pt.verdict = verdict{Matched: true, Match: out.Match, Team: pt.team}
		case out.Reason != nil && (out.Blamed == nil || blamed):
			pt.verdict.Reason = out.Reason
		default:
			pt.tired = true
		}
	}
	switch {
	case !out.Matched:
		return "failed"
	case p.offer != nil:
		return "filled"
	}
	return "started"
}

// attempt runs a hook that seats players.
func (q *Queue) attempt(ctx context.Context, match string, hook func() error) outcome {
	var err error
	if !q.desk.guard(func() { err = hook() }) {
		return outcome{Reason: wire.ErrOutcomeUnknown}
	}
	if b, ok := errors.AsType[*blame](err); ok && !errors.Is(err, wire.ErrOutcomeUnknown) {
		return outcome{Reason: b.reason, Blamed: []byte(b.user)}
	}
	reason, _ := errors.AsType[*wire.Error](err)
	switch {
	case err == nil:
		return outcome{Matched: true, Match: match}
	case errors.Is(err, wire.ErrOutcomeUnknown):
		reason = wire.ErrOutcomeUnknown // whatever else it says, someone may have a seat
	case errors.Is(err, wire.ErrNoSession), errors.Is(err, wire.ErrUnavailable):
		// The gateway of a player who is gone knows it, and ends that ticket.
		return outcome{}
	case reason == nil && ctx.Err() != nil:
		reason = wire.ErrOutcomeUnknown
	case reason == nil:
		reason = wire.ErrInternal
	}
	q.desk.Inside.Log().Sample(slog.LevelError, "matched players could not be seated", "queue", q.name, "error", err)
	return outcome{Reason: reason}
}

// fill has the node that made an offer seat a ticket.
func (m *matcher) fill(ctx context.Context, node fleet.NodeID, req fillReq) outcome {
	out, err := fillCall.call(ctx, m.desk, node, m.config.StartTimeout, req)
	if err != nil && !errors.Is(err, wire.ErrUnavailable) {
		return outcome{Reason: wire.ErrOutcomeUnknown}
	}
	return out
}
