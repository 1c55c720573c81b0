package battle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"time"

	"github.com/evenstep/evenstep/internal/handover"
	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/replay"
)

// lostAfter is when to look whether a replay without a verdict is there at all.
const lostAfter = 10 * time.Minute

var (
	errLost        = errors.New("battle: the replay is lost, so the result cannot be verified")
	errUnpublished = errors.New("battle: the match's version is not published, so its replay cannot be simulated")
)

// judge makes a provisional result final, unless a shutdown comes first.
func (k *Kind) judge(alive context.Context, p *pending) bool {
	before := slices.Clone(p.Players)
	judged := k.reachVerdict(alive, p)
	if judged {
		k.postVerdict(p.Result, before)
	}
	return judged
}

func (k *Kind) reachVerdict(alive context.Context, p *pending) bool {
	switch {
	case k.config.Trust == Deferred:
		return k.awaitVerdict(alive, p)
	case p.rerun != nil:
		return k.judgeHistory(alive, p) // the shutdown that interrupted it waits
	}
	began := time.Now() // a server that has just started may yet publish the version
	k.retry(func() bool { return k.buildOf(p.Identity) != nil || time.Since(began) > handover.LongestWait })
	v, err := k.verify(p)
	switch {
	case k.inside.Draining().Err() != nil:
		return false
	case err != nil && p.Ending == Finished: // the kind's Trust has changed
		p.refuse(Failed, err)
	case err != nil:
		p.refuse(p.Ending, err)
	default:
		p.takeVerdict(&v, Simulated)
	}
	return true
}

func (k *Kind) awaitVerdict(alive context.Context, p *pending) bool {
	draining, store := k.inside.Draining(), k.config.Replays
	if _, err := p.recorder.Wait(draining); err != nil {
		return draining.Err() == nil && k.judgeHistory(draining, p) // no worker will see it whole
	}
	p.recorder, p.rerun = nil, nil
	for ; draining.Err() == nil; k.save(alive, p) {
		ctx, cancel := context.WithTimeout(draining, lostAfter)
		v, err := replay.AwaitVerdict(ctx, store, p.Match)
		if cancel(); err == nil {
			return k.weigh(p, &v)
		}
		if draining.Err() != nil {
			break
		}
		if _, err = replay.Load(draining, store, p.Match); errors.Is(err, fs.ErrNotExist) {
			p.refuse(Failed, errLost)
			return true
		}
		k.log(slog.LevelWarn, "a result still has no verdict; is `evenstep verify` running?", "match", p.Match)
	}
	return false
}

// weigh takes a worker's verdict. One that overrules the players may come from a
// stale Config.Module, so the game that they played has the last word.
func (k *Kind) weigh(p *pending, v *replay.Verdict) bool {
	overrules := v.Status == replay.Mismatch || v.Status == replay.Failed || v.Status != replay.Rejected && v.Result != nil && p.Ending != Finished
	if b := k.buildOf(p.Identity); overrules && b != nil && b.unproven {
		own, err := k.verify(p)
		if k.inside.Draining().Err() != nil {
			return false
		}
		if err == nil && (own.Status != v.Status || own.ResultHash != v.ResultHash || own.ResultText != v.ResultText) {
			k.log(slog.LevelError, "the worker's simulation is not the server's; is Config.Module stale?", "match", p.Match, "version", b.Identity.Version)
			p.takeVerdict(&own, Simulated)
			return true
		}
	}
	p.takeVerdict(v, Verified)
	return true
}

// verify re-simulates a stored replay on this server.
func (k *Kind) verify(p *pending) (v replay.Verdict, err error) {
	ctx, b := k.inside.Draining(), k.buildOf(p.Identity)
	if b == nil {
		return v, errUnpublished
	}
	var file []byte
	k.retry(func() bool {
		file, err = replay.Load(ctx, k.config.Replays, p.Match)
		return err == nil || errors.Is(err, fs.ErrNotExist)
	})
	if err != nil {
		return v, errLost
	}
	err = k.inTurn(ctx, k.config.MaxDuration, func(ctx context.Context) error {
		r, err := replay.Parse(file)
		if r != nil {
			v, err = replay.Verify(ctx, r, k.checked(b, p.Match))
		}
		return err
	})
	return v, err
}

func (k *Kind) judgeHistory(ctx context.Context, p *pending) bool {
	found, err := k.rerun(ctx, p.rerun)
	switch p.recorder, p.rerun = nil, nil; {
	case err == nil:
		p.establish(found.Result, Simulated)
	case ctx.Err() != nil:
		return false
	default:
		p.refuse(failure(err), err)
	}
	return true
}

func (p *pending) takeVerdict(v *replay.Verdict, basis Basis) {
	why := fmt.Errorf("battle: the verdict is %s: %s", v.Status, v.Reason)
	switch {
	case v.Status == replay.Rejected:
		p.refuse(Disputed, why)
	case v.Result != nil && v.Status != replay.Damaged:
		p.establish(&lockstep.Result{Ticks: v.ResultTick + 1, Hash: v.ResultHash, Kind: v.Result.Kind, Data: string(v.Result.Data)}, basis)
	case v.Status == replay.Verified || v.Status == replay.Mismatch:
		p.establish(nil, basis)
	case v.Status == replay.CutShort && p.Ending == Shutdown:
		p.refuse(Shutdown, why)
	default:
		p.refuse(Failed, why)
	}
}

// establish takes the simulation's own result, or nil if it did not finish. An
// end that never came was claimed by all who played, which counts as leaving.
func (p *pending) establish(truth *lockstep.Result, basis Basis) {
	quit := truth == nil && (p.Ending == Finished || p.Ending == Disputed)
	for i, claim := range p.claims {
		player := &p.Players[i]
		player.Desynced, player.Left = player.Desynced || truth == nil || claim != *truth, player.Left || quit
	}
	switch p.Provisional, p.saved = false, false; {
	case truth != nil:
		p.finish(p.description, *truth, basis)
	case quit:
		p.refuse(Abandoned, errors.New("battle: the players claimed an end that the simulation does not reach"))
	}
}

func (p *pending) refuse(ending Ending, why error) {
	p.Outcome, p.saved = Outcome{Ending: ending, Ticks: p.Ticks, Seed: p.Seed, Players: p.Players, Err: why}, false
}
