package p2p

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"slices"

	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/internal/handover"
	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/recorder"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
)

// record stores the ledger as an ordinary replay. That waits for the end, since
// until then a ruling can change ticks.
func (r *room) record(o battle.Outcome) {
	k := r.kind
	if k.config.Replays == nil {
		return
	}
	history, hashes := r.umpire.History(), r.umpire.Hashes()
	header := replay.Header{
		Description: k.description, Match: r.match.id, Kind: k.config.Name, RecordedBy: "server", Start: r.match.started,
		TickRate: r.rules.Rate, Seed: o.Seed, Players: int32(r.rules.Players), Data: r.options.Data, Roster: r.options.Roster,
	}
	end := replay.End{Ticks: o.Ticks, Abort: o.Ending.String()}
	if o.Ending == battle.Finished {
		end = replay.End{Ticks: o.Ticks, Hash: o.Hash, Result: &replay.Result{Kind: o.Result.Kind, Data: o.Result.Data}, Established: o.Basis.String()}
	}
	k.inside.Go(func(alive context.Context) {
		if len(k.config.Module) > 0 {
			header.Module = sha256.Sum256(k.config.Module)
		}
		rec := recorder.Record(k.config.Replays, header, recorder.Options{
			Module: k.config.Module, MaxBuffer: lockstep.MaxHistory, OnDone: func(recorder.Stats, error) {},
		})
		tick := r.rules.NewTick()
		for n := range min(o.Ticks, history.End()) {
			history.Read(n, tick)
			rec.Tick(&tick.Inputs)
			for place, presence := range tick.Presence {
				if presence&sim.Left != 0 {
					rec.Place(replay.Place{Tick: n, Player: int32(place)})
				}
			}
			if len(hashes) > 0 && hashes[0].Tick == n {
				rec.Hash(n, hashes[0].Hash)
				hashes = hashes[1:]
			}
		}
		rec.End(end)
		result := "stored"
		if _, err := rec.Wait(alive); err != nil {
			result = "failed"
			r.log(slog.LevelError, "a replay was not recorded whole", "error", err)
		}
		k.series.count(k.series.replays, result)
	})
}

// deliver sees a result through to its acknowledgement, or to a shutdown.
func (r *room) deliver(o battle.Outcome) {
	k := r.kind
	if k.config.OnResult == nil {
		return
	}
	result := battle.Result{Match: r.match.id, Kind: k.config.Name, Identity: k.description.Identity, Outcome: o}
	k.inside.Go(func(alive context.Context) {
		draining := k.inside.Draining()
		taken := handover.Retry(draining, func() bool {
			_, err := k.calls.Do(alive, func(ctx context.Context) error {
				result.Players = slices.Clone(o.Players)
				return k.config.OnResult(ctx, result)
			})
			if err != nil && draining.Err() == nil {
				k.series.count(k.series.results, "refused")
				r.log(slog.LevelWarn, "the game did not take a result, and will get it again", "error", err)
			}
			return err == nil
		})
		if taken {
			k.series.count(k.series.results, "acknowledged")
			return
		}
		k.series.count(k.series.results, "lost")
		// Not sampled: but for the replay, this line is all that is left of it.
		k.inside.Log().Error("a result is lost to the shutdown", "kind", result.Kind, "match", result.Match, "ending", o.Ending.String(),
			"event", o.Result.Kind, "data", fmt.Sprintf("%x", o.Result.Data), "players", fmt.Sprintf("%+v", o.Players))
	})
}
