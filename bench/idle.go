package main

import (
	"time"

	"github.com/evenstep/evenstep/bench/internal/dialect"
	"github.com/evenstep/evenstep/bench/internal/load"
)

// idleHeartbeat is short so that several intervals fit in a round.
const idleHeartbeat = time.Second

// mostSessions is what the documented limit on open files allows.
const mostSessions = 8000

var (
	perSession = column{"KiB/session", "kib_per_session", "%.2f"}
	emptyMiB   = column{"empty MiB", "empty_mib", "%.1f"}
	loadedMiB  = column{"loaded MiB", "loaded_mib", "%.1f"}
)

var idle = benchmark{
	timing:  timing{warmup: 200 * time.Millisecond, window: 4 * idleHeartbeat},
	columns: []column{perSession, emptyMiB, loadedMiB},
	trials:  idleTrials,
	compare: func(r results, s summary) {
		s.put("memory_vs_floor", r.ratios(perSession, "evenstep", "floor"))
		s.put("memory_vs_best_peer", r.ratios(perSession, "evenstep", r.cheapest(perSession, "pitaya", "colyseus")))
	},
}

func idleTrials(t options) []trial {
	work := load.Idle{Connections: mostSessions, Heartbeat: idleHeartbeat, Window: t.window}
	measure := func(target load.Target, m *meter) (sample, error) {
		time.Sleep(t.warmup)
		if err := m.Begin(); err != nil {
			return nil, err
		}
		empty, err := m.ResidentKiB()
		if err != nil {
			return nil, err
		}
		r := residence{meter: m}
		err = work.Run(target, &r)
		return sample{
			perSession: float64(r.loaded-empty) / float64(work.Connections),
			emptyMiB:   float64(empty) / 1024,
			loadedMiB:  float64(r.loaded) / 1024,
		}, err
	}
	var trials []trial
	for _, s := range []*server{floor, evenstep, colyseus, pitaya} {
		trials = append(trials, trial{s.name, "floor", s, dialect.Work{Mode: dialect.Idle, Heartbeat: idleHeartbeat}, measure})
	}
	return trials
}

// A residence reads the memory at the end of a window that began before the logins.
type residence struct {
	meter  *meter
	loaded int // KiB
}

func (*residence) Begin() error { return nil }

func (r *residence) End() (err error) {
	if r.loaded, err = r.meter.ResidentKiB(); err != nil {
		return err
	}
	return r.meter.End() // second, because a heap profile forces a collection
}
