package battle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/evenstep/evenstep/internal/layout"
	"github.com/evenstep/evenstep/internal/referee"
	"github.com/evenstep/evenstep/replay"
)

// rerunSlack is how much longer than its match a re-simulation may take.
const rerunSlack = time.Minute

var errTooSlow = errors.New("battle: the re-simulation took a minute longer than the match")

// A docket is what waits for a re-simulation. A match runs one at a time.
type docket struct {
	inquiries []*inquiry
	patients  []*guest
	from      *referee.State
	cancel    context.CancelFunc // nil unless one runs
}

func (r *room) newRerun() *referee.Rerun {
	rerun := &referee.Rerun{Program: r.program, Setup: r.setup(), Rules: r.rules, History: r.relay.History(), From: r.docket.from}
	if r.machine != nil {
		rerun.Program = r.build.Program // the live machine does the checking
	}
	return rerun
}

func (r *room) rerunIfDue() {
	d, draining := &r.docket, r.kind.inside.Draining()
	if d.cancel != nil {
		return
	}
	var due []*inquiry
	for _, q := range d.inquiries {
		if q.heard = q.heard || !q.guest.seated() || r.Now().After(q.deadline); q.heard {
			due = append(due, q)
		}
	}
	wanted := r.referee.Appeal() || slices.ContainsFunc(d.patients, func(g *guest) bool { return g.curing == cureWanted })
	if due == nil && (!wanted || r.ended) || draining.Err() != nil {
		return
	}
	rerun := r.newRerun()
	if r.record.recorder != nil && r.machine == nil {
		rerun.FrameEvery = r.kind.config.ticks(keyFrameEvery)
	}
	for _, q := range due {
		rerun.Want = append(rerun.Want, q.evidence.Tick)
	}
	var ctx context.Context
	var found *referee.Findings
	var differences []replay.Divergence
	ctx, d.cancel = context.WithCancel(draining)
	r.Go(func(context.Context) (err error) {
		if found, err = r.kind.rerun(ctx, rerun); err == nil {
			differences = compare(r.build, due, found.Wanted)
		}
		return err
	}, func(err error) {
		defer r.guard()
		stopped := ctx.Err() != nil
		d.cancel()
		switch d.cancel = nil; {
		case err == nil:
			for i, q := range due {
				q.report.Divergence = differences[i]
			}
			r.learn(found, due)
		case !stopped:
			r.fail(err)
			r.dropInquiries()
		}
	})
}

func (k *Kind) rerun(ctx context.Context, rerun *referee.Rerun) (found *referee.Findings, err error) {
	length := time.Duration(rerun.History.End()) * time.Duration(rerun.Rules.Period())
	err = k.inTurn(ctx, length, func(ctx context.Context) error {
		rerun.Stop = func() error { return context.Cause(ctx) }
		found, err = rerun.Run()
		return err
	})
	return found, err
}

// inTurn waits until it may simulate a match of that length.
func (k *Kind) inTurn(ctx context.Context, length time.Duration, simulate func(context.Context) error) (err error) {
	select {
	case k.turns <- struct{}{}:
		defer func() { <-k.turns }()
	case <-ctx.Done():
		return ctx.Err()
	}
	k.series.reruns.Inc()
	ctx, cancel := context.WithTimeoutCause(ctx, length+rerunSlack, errTooSlow)
	defer cancel()
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("battle: the re-simulation panicked: %v", v)
		}
	}()
	return simulate(ctx)
}

// compare runs off the loop, and only reads inquiries that are heard.
func compare(b *build, due []*inquiry, truths []referee.State) (differences []replay.Divergence) {
	for _, q := range due {
		shown, d := q.evidence, q.report.Divergence
		i := slices.IndexFunc(truths, func(s referee.State) bool { return s.Tick == shown.Tick })
		if i >= 0 && shown.Total > 0 && len(shown.Data) == shown.Total {
			d.At = shown.Tick
			d.Fields, _ = layout.DiffStates(&b.State, shown.Data, truths[i].Data) // nonsense shows no fields
		}
		differences = append(differences, d)
	}
	return differences
}

func (r *room) learn(found *referee.Findings, due []*inquiry) {
	r.recordFindings(found)
	if found.Last != nil {
		r.docket.from = found.Last
	}
	if !r.ended {
		r.referee.Learn(found)
	}
	for _, q := range due {
		r.closeInquiry(q)
	}
	r.offerCures(found.Last)
	r.settle()
}

// adjourn stops a re-simulation that an ended match has no use for.
func (r *room) adjourn() {
	if d := &r.docket; d.cancel != nil && len(d.inquiries) == 0 {
		d.cancel()
	}
}
