package battle

import (
	"context"
	"log/slog"
	"time"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/recorder"
	"github.com/evenstep/evenstep/internal/referee"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
)

const keyFrameEvery = 10 * time.Second

// A recording is a match's replay in the making.
type recording struct {
	recorder *recorder.Recorder // nil without a store
	state    []byte
	marked   chan struct{} // closed once nothing more is done to the mark; nil without one
}

func (r *room) startRecording() {
	k, id := r.kind, r.match.id
	if k.config.Replays == nil {
		return
	}
	setup, failed := r.setup(), make(chan struct{})
	rec := recorder.Record(k.config.Replays, replay.Header{
		Description: r.build.Description, Module: r.build.sum, Match: id, Kind: k.config.Name, RecordedBy: "server",
		Start: r.match.started, TickRate: r.rules.Rate, Seed: setup.Seed, Players: setup.Players, Data: setup.Data, Roster: r.options.Roster,
	}, recorder.Options{Module: r.build.module, OnDone: func(_ recorder.Stats, err error) {
		result := "stored"
		if err != nil {
			result = "failed"
			close(failed)
			k.log(slog.LevelError, "a replay was not recorded whole", "match", id, "error", err)
		}
		k.series.replays.WithLabelValues(k.config.Name, result).Inc()
	}})
	r.record.recorder, r.referee.OnHash = rec, rec.Hash
	k.inside.Go(func(alive context.Context) { _, _ = rec.Wait(alive) }) // holds up a shutdown
	if k.config.OnResult != nil {
		r.mark(failed)
	}
}

// recordTick takes the changes of place from the tick, as everyone else does.
func (r *room) recordTick(in *sim.Inputs) {
	recorder := r.record.recorder
	recorder.Tick(in)
	for place, presence := range in.Presence {
		change := replay.Place{Tick: in.Number, Player: int32(place)}
		if presence&sim.Joined != 0 {
			change.UserID = r.players[r.places[place]].UserID
		}
		if presence&(sim.Joined|sim.Left) != 0 {
			recorder.Place(change)
		}
	}
}

func (r *room) recordLiveState(tick uint64) {
	if r.record.recorder == nil || r.machine == nil || !lockstep.Hashed(tick, r.kind.config.ticks(keyFrameEvery)) {
		return
	}
	if state, err := r.snapshot(r.record.state[:0]); err == nil { // else the next step fails too
		r.record.state = state
		r.record.recorder.KeyFrame(tick, state)
	}
}

func (r *room) recordFindings(found *referee.Findings) {
	for _, s := range found.Wanted {
		r.record.recorder.KeyFrame(s.Tick, s.Data)
	}
	known, _ := r.referee.Known()
	for _, s := range found.Frames {
		if s.Tick >= known {
			r.record.recorder.KeyFrame(s.Tick, s.Data)
		}
	}
}

// endRecording may come some time after the outcome, for the key frame of a
// desync in the last moments. Only the first call counts.
func (r *room) endRecording() {
	o := &r.match.outcome
	end := replay.End{Ticks: o.Ticks, Abort: o.Ending.String()}
	if o.Ending == Finished {
		end = replay.End{Ticks: o.Ticks, Hash: o.Hash, Result: &replay.Result{Kind: o.Result.Kind, Data: o.Result.Data}, Established: o.Basis.String()}
	}
	r.record.recorder.End(end)
}
