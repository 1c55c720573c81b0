package p2p

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/peerplay"
	"github.com/evenstep/evenstep/internal/referee"
	"github.com/evenstep/evenstep/sim"
)

// rerunSlack is how much longer than its match a re-simulation may take.
const rerunSlack = time.Minute

var errTooSlow = errors.New("p2p: the re-simulation took a minute longer than the match")

func (r *room) setup() sim.Setup {
	return sim.Setup{Seed: r.options.Seed, Players: int32(r.rules.Players), Data: r.options.Data}
}

func (r *room) settle() {
	verdict, appeal := r.umpire.Settle()
	if verdict.Ending != 0 {
		r.conclude(verdict, nil)
	}
	if appeal == nil {
		return
	}
	var found *referee.Findings
	var wanted context.Context
	wanted, r.stopRerun = context.WithCancel(context.Background())
	stop := r.stopRerun
	r.Go(func(ctx context.Context) (err error) {
		defer context.AfterFunc(ctx, stop)()
		found, err = r.rerun(wanted, appeal)
		return err
	}, func(err error) {
		defer r.guard()
		if stop(); err != nil {
			r.breakOff(battle.Failed, err)
		} else if !r.ended {
			r.umpire.Learn(found)
			r.settle()
		}
	})
}

// settleNow is settle for the Close hook, which may block.
func (r *room) settleNow(ctx context.Context) {
	r.umpire.GiveUp(lockstep.Shutdown)
	verdict, appeal := r.umpire.Settle()
	if appeal != nil {
		found, err := r.rerun(ctx, appeal)
		if err != nil {
			r.breakOff(battle.Shutdown, err)
			return
		}
		r.umpire.Learn(found)
		verdict, _ = r.umpire.Settle()
	}
	if verdict.Ending != 0 {
		r.conclude(verdict, nil)
	}
	r.breakOff(battle.Shutdown, nil)
}

// rerun runs off the loop, and reads only what never changes.
func (r *room) rerun(ctx context.Context, history *lockstep.History) (_ *referee.Findings, err error) {
	k := r.kind
	select {
	case k.turns <- struct{}{}:
		defer func() { <-k.turns }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	k.series.count(k.series.reruns)
	ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(history.End())*time.Duration(r.rules.Period())+rerunSlack, errTooSlow)
	defer cancel()
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("p2p: the re-simulation panicked: %v", v)
		}
	}()
	return (&referee.Rerun{Program: k.program, Setup: r.setup(), Rules: r.rules, History: history, Stop: func() error { return context.Cause(ctx) }}).Run()
}

// breakOff ends the match without a result.
func (r *room) breakOff(ending battle.Ending, why error) {
	r.conclude(peerplay.Verdict{End: lockstep.End{Ending: lockstep.Ending(ending), Result: lockstep.Result{Ticks: r.umpire.Ticks()}}}, why)
}

// conclude gives the match its outcome, unless it has one.
func (r *room) conclude(v peerplay.Verdict, why error) {
	if r.ended {
		return
	}
	if r.ended, r.endedAt = true, time.Now(); r.stopRerun != nil {
		r.stopRerun()
	}
	k, m := r.kind, r.match
	o := battle.Outcome{Ending: battle.Ending(v.Ending), Hash: v.Hash, Basis: battle.Basis(v.Basis), Ticks: v.Ticks, Seed: r.options.Seed, Err: why}
	if o.Ending == battle.Finished {
		o.Result = k.description.Event(v.Kind, []byte(v.Data))
		o.Result.ID.Tick, o.Result.Final = v.Ticks-1, true
	}
	for place, user := range r.options.Roster {
		atFault := slices.ContainsFunc(r.faults, func(f Fault) bool { return f.Place == place })
		o.Players = append(o.Players, battle.Player{UserID: user, Place: place, Left: r.seats[place].left, Desynced: atFault})
	}
	m.outcome, m.faults = o, slices.Clone(r.faults)
	k.matches.Delete(m.id)
	r.postOutcome(o)
	close(m.done)
	if k.series.count(k.series.ended, o.Ending.String()); why != nil {
		r.log(slog.LevelWarn, "a match among peers failed", "error", why)
	}
	r.deliver(o)
	r.record(o)
	if r.umpire.End(v.End); r.closing {
		k.tell(m, r.options, o)
		return
	}
	r.Go(func(context.Context) error { k.tell(m, r.options, o); return nil }, nil)
}
