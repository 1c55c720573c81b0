package battle

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"
	"unicode/utf8"

	"github.com/evenstep/evenstep/internal/describe"
	"github.com/evenstep/evenstep/internal/fleet"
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
	Err          string       `json:",omitempty"`
	RunningUntil time.Time    `json:",omitzero"`
	Node         fleet.NodeID `json:",omitempty"`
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
	// RawID is the user's id if that is not UTF-8, which JSON would mend.
	RawID []byte `json:",omitempty"`
}

func storePlayer(p Player) storedPlayer {
	if utf8.ValidString(p.UserID) {
		return storedPlayer{Player: p}
	}
	return storedPlayer{Player: p, RawID: []byte(p.UserID)}
}

func (p storedPlayer) player() Player {
	p.UserID = cmp.Or(string(p.RawID), p.UserID)
	return p.Player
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
		Ending: p.Ending, Basis: p.Basis, Provisional: p.Provisional, Result: stored(p.result()), Seed: p.Seed, RunningUntil: p.runningUntil, Node: p.node,
	}
	if p.Err != nil {
		f.Err = p.Err.Error()
	}
	for i, player := range p.Players {
		f.Players = append(f.Players, storePlayer(player))
		if claim, ok := p.claims[i]; ok {
			f.Players[i].Claim = new(stored(claim))
		}
	}
	return json.Marshal(f)
}

func parseResult(data []byte) (*pending, error) {
	var f resultFile
	switch err := json.Unmarshal(data, &f); {
	case f.Format > resultFormat:
		return nil, fmt.Errorf("it is of format %d, and this server reads %d; upgrade it", f.Format, resultFormat)
	case err != nil, f.Format != resultFormat, f.Ending == 0, f.Ending > Failed, f.Basis > Verified:
		return nil, errors.Join(errors.New("it is damaged"), err)
	}
	d, err := describe.Parse(f.Description)
	if err != nil {
		return nil, err
	}
	p := &pending{Result: Result{Match: f.Match, Kind: f.Kind, Identity: d.Identity}, description: d, claims: map[int]lockstep.Result{}, saved: true}
	p.runningUntil, p.node = f.RunningUntil, f.Node
	if p.Outcome = (Outcome{Ending: f.Ending, Provisional: f.Provisional, Ticks: f.Result.Ticks, Seed: f.Seed}); f.Ending == Finished {
		p.finish(d, f.Result.result(), f.Basis)
	}
	if f.Err != "" {
		p.Err = errors.New(f.Err)
	}
	for i, player := range f.Players {
		if p.Players = append(p.Players, player.player()); player.Claim != nil {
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
