package battle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/referee"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
)

const (
	maxCalls    = 16
	callTimeout = 30 * time.Second
	longestWait = time.Minute
	// lostAfter is when to look whether a replay without a verdict is there at all.
	lostAfter = 10 * time.Minute
)

// A pending result has not been acknowledged. It belongs to one goroutine.
type pending struct {
	Result
	description *sim.Description
	claims      map[int]lockstep.Result // by index in Players
	saved       bool                    // the store has it as it is

	// Set while it is provisional, unless it comes from the store.
	recorder *replay.Recorder
	rerun    *referee.Rerun
}

func (r *room) deliver(o Outcome) {
	k := r.kind
	if k.config.OnResult == nil {
		return
	}
	o.Players = slices.Clone(o.Players)
	p := &pending{Result: Result{r.match.id, k.config.Name, r.build.Identity, o}, description: r.build.Description}
	if o.Provisional {
		p.claims, p.recorder, p.rerun = maps.Clone(r.claims), r.record.recorder, r.newRerun()
	}
	k.pursue(p)
}

// pursue sees a result through to its acknowledgement, or to a shutdown.
func (k *Kind) pursue(p *pending) {
	if _, twice := k.results.LoadOrStore(p.Match, nil); twice {
		return
	}
	waiting := k.series.pending.WithLabelValues(k.config.Name)
	waiting.Inc()
	k.inside.Go(func(alive context.Context) {
		defer waiting.Dec()
		done := false
		if k.save(alive, p); !p.Provisional || k.awaitVerdict(alive, p) {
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
func (k *Kind) retry(try func() bool) bool {
	draining := k.inside.Draining()
	for pause := time.Second; !try(); pause = min(2*pause, longestWait) {
		if draining.Err() != nil {
			return false
		}
		select {
		case <-time.After(pause):
		case <-draining.Done():
		}
	}
	return true
}

func (k *Kind) offer(alive context.Context, p *pending) bool {
	select {
	case k.calls <- struct{}{}:
	case <-alive.Done():
		return false
	}
	err := k.callGame(alive, p.Result)
	<-k.calls
	if err == nil {
		k.series.results.WithLabelValues(k.config.Name, "acknowledged").Inc()
		return true
	}
	k.series.results.WithLabelValues(k.config.Name, "refused").Inc()
	k.log(slog.LevelWarn, "the game did not take a result, and will get it again", "match", p.Match, "error", err)
	k.save(alive, p)
	return false
}

func (k *Kind) callGame(ctx context.Context, result Result) (err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("OnResult panicked: %v", v)
		}
	}()
	result.Players = slices.Clone(result.Players)
	return k.config.OnResult(ctx, result)
}

// awaitVerdict makes a provisional result final, unless a shutdown comes first.
func (k *Kind) awaitVerdict(alive context.Context, p *pending) bool {
	draining, store := k.inside.Draining(), k.config.Replays
	if _, err := p.recorder.Wait(draining); err != nil {
		return draining.Err() == nil && k.judgeHere(draining, p) // no worker will see it whole
	}
	p.recorder, p.rerun = nil, nil
	for ; draining.Err() == nil; k.save(alive, p) {
		ctx, cancel := context.WithTimeout(draining, lostAfter)
		v, err := replay.AwaitVerdict(ctx, store, p.Match)
		if cancel(); err == nil {
			p.takeVerdict(&v)
			return true
		}
		if draining.Err() != nil {
			break
		}
		if _, err = replay.Load(draining, store, p.Match); errors.Is(err, fs.ErrNotExist) {
			p.refuse(Failed, errors.New("battle: the replay is lost, so the result cannot be verified"))
			return true
		}
		k.log(slog.LevelWarn, "a result still has no verdict; is `evenstep verify` running?", "match", p.Match)
	}
	return false
}

func (k *Kind) judgeHere(ctx context.Context, p *pending) bool {
	found, err := k.rerunAlone(ctx, p.rerun)
	switch p.recorder, p.rerun = nil, nil; {
	case err == nil:
		p.establish(found.Result, Simulated)
	case ctx.Err() != nil:
		return false
	default:
		p.refuse(Failed, err)
	}
	return true
}

func (p *pending) takeVerdict(v *replay.Verdict) {
	why := fmt.Errorf("battle: the verdict is %s: %s", v.Status, v.Reason)
	switch {
	case v.Status == replay.Rejected:
		p.refuse(Disputed, why)
	case v.Result != nil && v.Status != replay.Damaged:
		p.establish(&lockstep.Result{Ticks: v.ResultTick + 1, Hash: v.ResultHash, Kind: v.Result.Kind, Data: string(v.Result.Data)}, Verified)
	case v.Status == replay.Verified || v.Status == replay.Mismatch:
		p.establish(nil, Verified)
	default:
		p.refuse(Failed, why)
	}
}

// establish takes the simulation's own result, or nil if it did not finish.
func (p *pending) establish(truth *lockstep.Result, basis Basis) {
	for i, claim := range p.claims {
		p.Players[i].Desynced = p.Players[i].Desynced || truth == nil || claim != *truth
	}
	switch p.Provisional, p.saved = false, false; {
	case truth != nil:
		p.finish(p.description, *truth, basis)
	case p.Ending == Finished || p.Ending == Disputed:
		p.refuse(Disputed, errors.New("battle: the players claimed an end that the simulation does not reach"))
	}
}

func (p *pending) refuse(ending Ending, why error) {
	p.Outcome, p.saved = Outcome{Ending: ending, Ticks: p.Ticks, Seed: p.Seed, Players: p.Players, Err: why}, false
}
