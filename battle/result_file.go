package battle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"time"

	"github.com/evenstep/evenstep/internal/describe"
	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/shelf"
)

const resultFormat = 1

// A resultFile is ID.result.json. It has the description, since the version that
// played the match may be gone after a restart.
type resultFile struct {
	Format       int
	Match, Kind  string
	Description  []byte
	Ending       Ending
	Basis        Basis
	Provisional  bool
	Result       storedResult
	Seed         uint64 `json:",string"`
	Players      []storedPlayer
	Err          string    `json:",omitempty"`
	RunningUntil time.Time `json:",omitzero"`
}

type storedResult struct {
	Ticks uint64
	Hash  uint64 `json:",string"`
	Kind  uint16
	Data  []byte
}

type storedPlayer struct {
	Player
	Claim *storedResult `json:",omitempty"`
}

func stored(r lockstep.Result) storedResult {
	return storedResult{r.Ticks, r.Hash, r.Kind, []byte(r.Data)}
}

func (r *storedResult) result() lockstep.Result {
	return lockstep.Result{Ticks: r.Ticks, Hash: r.Hash, Kind: r.Kind, Data: string(r.Data)}
}

func (p *pending) marshal() ([]byte, error) {
	f := resultFile{
		Format: resultFormat, Match: p.Match, Kind: p.Kind, Description: describe.Append(nil, p.description),
		Ending: p.Ending, Basis: p.Basis, Provisional: p.Provisional, Result: stored(p.result()), Seed: p.Seed, RunningUntil: p.runningUntil,
	}
	if p.Err != nil {
		f.Err = p.Err.Error()
	}
	for i, player := range p.Players {
		f.Players = append(f.Players, storedPlayer{Player: player})
		if claim, ok := p.claims[i]; ok {
			f.Players[i].Claim = new(stored(claim))
		}
	}
	return json.Marshal(f)
}

func parseResult(data []byte) (*pending, error) {
	var f resultFile
	if err := json.Unmarshal(data, &f); err != nil {
		return nil, err
	}
	if f.Format != resultFormat || f.Ending == 0 || f.Ending > Failed || f.Basis > Verified {
		return nil, fmt.Errorf("it is damaged, or not of format %d", resultFormat)
	}
	d, err := describe.Parse(f.Description)
	if err != nil {
		return nil, err
	}
	p := &pending{Result: Result{Match: f.Match, Kind: f.Kind, Identity: d.Identity}, description: d, claims: map[int]lockstep.Result{}, saved: true}
	p.runningUntil = f.RunningUntil
	if p.Outcome = (Outcome{Ending: f.Ending, Provisional: f.Provisional, Ticks: f.Result.Ticks, Seed: f.Seed}); f.Ending == Finished {
		p.finish(d, f.Result.result(), f.Basis)
	}
	if f.Err != "" {
		p.Err = errors.New(f.Err)
	}
	for i, player := range f.Players {
		if p.Players = append(p.Players, player.Player); player.Claim != nil {
			p.claims[i] = player.Claim.result()
		}
	}
	return p, nil
}

func resultName(match string) string {
	name, _ := shelf.Name(match, shelf.Result) // the id is ours, or that of a file
	return name
}

// save reports whether the store has the result.
func (k *Kind) save(ctx context.Context, p *pending) bool {
	if p.saved || k.config.Replays == nil {
		return p.saved
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	data, err := p.marshal()
	if err == nil {
		err = k.config.Replays.Put(ctx, resultName(p.Match), data)
	}
	if p.saved = err == nil; !p.saved {
		k.series.results.WithLabelValues(k.config.Name, "unsaved").Inc()
		k.log(slog.LevelError, "a result could not be stored, so a crash would lose it", "match", p.Match, "error", err)
	}
	return p.saved
}

func (k *Kind) discard(ctx context.Context, p *pending) bool {
	if k.config.Replays == nil {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := k.config.Replays.Delete(ctx, resultName(p.Match))
	if err != nil {
		k.log(slog.LevelWarn, "an acknowledged result could not be deleted, so a restart would repeat it", "match", p.Match, "error", err)
	}
	return err == nil
}

// recoverResults takes up what an earlier process left unacknowledged.
func (k *Kind) recoverResults(context.Context) {
	ctx, taken := k.inside.Draining(), make(map[string]bool)
	k.retry(func() bool {
		names, err := k.config.Replays.List(ctx)
		for _, name := range names {
			if id, ok := shelf.ID(name, shelf.Result); ok && !taken[id] {
				failure := k.recoverResult(ctx, id)
				taken[id], err = failure == nil, errors.Join(err, failure)
			}
		}
		if err != nil && ctx.Err() == nil {
			k.log(slog.LevelError, "the stored results could not all be read", "error", err)
		}
		return err == nil
	})
}

func (k *Kind) recoverResult(ctx context.Context, id string) error {
	if _, ours := k.results.Load(id); ours {
		return nil
	}
	data, err := k.config.Replays.Get(ctx, resultName(id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	switch p, err := parseResult(data); {
	case err != nil || p.Match != id:
		k.inside.Log().Error("a stored result is unreadable or misnamed, and is left alone", "file", resultName(id), "error", err)
	case p.Kind != k.config.Name:
	case p.runningUntil.IsZero():
		k.pursue(p)
	default:
		k.inside.Go(func(context.Context) { k.awaitRemains(p) })
	}
	return nil
}
