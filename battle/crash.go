package battle

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/replay"
)

// mark stores a result ahead of time, for another process to find if this one dies.
func (r *room) mark(unrecorded <-chan struct{}) {
	k, m, marked := r.kind, r.match, make(chan struct{})
	p := r.pending(Outcome{Ending: Shutdown, Provisional: true, Seed: r.options.Seed, Players: r.players})
	p.runningUntil = m.started.Add(2*k.config.MaxDuration + time.Hour) // it may be played, and then re-simulated
	r.record.marked = marked
	k.results.Store(m.id, nil)
	k.inside.Go(func(alive context.Context) {
		defer close(marked)
		stored := k.save(alive, p)
		select {
		case <-m.done:
		case <-alive.Done():
		case <-unrecorded:
			if stored { // beside a replay that is cut short, it would pass for a crash
				k.discard(alive, p)
			}
		}
	})
}

// awaitRemains watches the mark of a match that another process started. That
// one may be alive, until its replay is closed while the mark still stands.
func (k *Kind) awaitRemains(p *pending) {
	ctx, store, replaced := k.inside.Draining(), k.config.Replays, false
	k.retry(func() bool {
		if owned, err := k.ownedElsewhere(ctx, p); owned || err != nil {
			return owned // its node had only lost its lease
		}
		file, err := replay.Load(ctx, store, p.Match)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false
		}
		mark, err := store.Get(ctx, resultName(p.Match))
		if err != nil {
			return errors.Is(err, fs.ErrNotExist)
		}
		if now, err := parseResult(mark); err != nil || now.runningUntil.IsZero() {
			replaced = true
			return true
		}
		if file == nil && time.Now().Before(p.runningUntil) {
			return false
		}
		p.runningUntil, p.saved = time.Time{}, false
		if r, _ := replay.Parse(file); r != nil { // what came before a flaw will do
			p.takeRemains(r, k.config.Trust)
		} else {
			p.refuse(Shutdown, errLost)
		}
		k.results.Store(p.Match, nil)
		k.pursue(p)
		return true
	})
	// Its node may have stored the result after its burial, which no sweep follows.
	if k.watched.Delete(p.Match); replaced && k.self() != 0 {
		k.retry(func() bool { return k.recoverResult(ctx, p.Match) == nil })
	}
}

// takeRemains takes from a replay what the server knew when it died.
func (p *pending) takeRemains(r *replay.Replay, trust Trust) {
	for _, change := range r.Places {
		for i := range p.Players {
			p.Players[i].Left = p.Players[i].Left || p.Players[i].Place == int(change.Player)
		}
		if change.UserID != "" {
			p.Players = append(p.Players, Player{UserID: change.UserID, Place: int(change.Player)})
		}
	}
	end := r.End
	if p.Ticks = r.Ticks(); end == nil {
		return
	}
	for ending := Finished; ending <= Failed; ending++ {
		if end.Abort == ending.String() {
			p.Ending = ending
		}
	}
	for basis := Unconfirmed; basis < Verified; basis++ {
		if end.Result != nil && end.Established == basis.String() {
			p.finish(p.description, lockstep.Result{Ticks: end.Ticks, Hash: end.Hash, Kind: end.Result.Kind, Data: string(end.Result.Data)}, basis)
		}
	}
	open := []Ending{Shutdown, Abandoned, TooLong}
	if trust == Deferred {
		open = append(open, Finished, Disputed)
	}
	p.Provisional = slices.Contains(open, p.Ending)
}
