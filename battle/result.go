package battle

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/handover"
	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/recorder"
	"github.com/evenstep/evenstep/internal/referee"
	"github.com/evenstep/evenstep/sim"
)

// callTimeout bounds a call to the store.
const callTimeout = 30 * time.Second

// A pending result has not been acknowledged. It belongs to one goroutine.
type pending struct {
	Result
	description *sim.Description
	claims      map[int]lockstep.Result // by index in Players
	node        fleet.NodeID            // that sees to it; 0 outside a cluster
	saved       bool                    // the store has it as it is
	// runningUntil is set in the mark of a running match: by then it is surely over.
	runningUntil time.Time
	marked       chan struct{} // see recording

	// Set while it is provisional, unless it comes from the store.
	recorder *recorder.Recorder
	rerun    *referee.Rerun
}

func (r *room) deliver(o Outcome) {
	k := r.kind
	if k.config.OnResult == nil {
		return
	}
	p := r.pending(o)
	if p.marked = r.record.marked; o.Provisional {
		p.claims, p.recorder, p.rerun = maps.Clone(r.claims), r.record.recorder, r.newRerun()
		p.rerun.Program = k.checked(r.build, p.Match) // a cancelled re-simulation may still hold the room's
	}
	k.pursue(p)
}

func (r *room) pending(o Outcome) *pending {
	o.Players = slices.Clone(o.Players)
	return &pending{Result: Result{r.match.id, r.kind.config.Name, r.build.Identity, o}, description: r.build.Description, node: r.kind.self()}
}

// pursue sees a result through to its acknowledgement, or to a shutdown.
func (k *Kind) pursue(p *pending) {
	waiting := k.series.pending.WithLabelValues(k.config.Name)
	waiting.Inc()
	if self := k.self(); p.node != self {
		p.node, p.saved = self, false // so that the other nodes leave it to this one
	}
	k.inside.Go(func(alive context.Context) {
		defer waiting.Dec()
		if p.marked != nil {
			<-p.marked // which has the same name
		}
		done := false
		if k.save(alive, p); !p.Provisional || k.judge(alive, p) {
			done = k.retry(func() bool { return k.offer(alive, p) })
		}
		switch {
		case done:
			k.retry(func() bool { return k.discard(alive, p) })
			k.results.Delete(p.Match)
		case !k.save(alive, p):
			k.series.results.WithLabelValues(k.config.Name, "lost").Inc()
			// Not sampled: this line is all that is left of it.
			k.inside.Log().Error("a result is lost to the shutdown", "kind", p.Kind, "match", p.Match, "ending", p.Ending.String(),
				"provisional", p.Provisional, "event", p.Outcome.Result.Kind, "data", fmt.Sprintf("%x", p.Outcome.Result.Data), "players", fmt.Sprintf("%+v", p.Players))
		}
	})
}

// retry tries at least once, and stops at a shutdown.
func (k *Kind) retry(try func() bool) bool { return handover.Retry(k.inside.Draining(), try) }

func (k *Kind) offer(alive context.Context, p *pending) bool {
	called, err := k.calls.Do(alive, func(ctx context.Context) error {
		result := p.Result
		result.Players = slices.Clone(result.Players)
		return k.config.OnResult(ctx, result)
	})
	if !called {
		return false
	}
	if err == nil {
		k.series.results.WithLabelValues(k.config.Name, "acknowledged").Inc()
		return true
	}
	k.series.results.WithLabelValues(k.config.Name, "refused").Inc()
	k.log(slog.LevelWarn, "the game did not take a result, and will get it again", "match", p.Match, "error", err)
	k.save(alive, p)
	return false
}
