package battle

import (
	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/metrics"
	"github.com/evenstep/evenstep/internal/relay"
)

type vectors struct {
	ticks, late, dropped, catchUps, refused, desyncs, ended *metrics.Counters
	reruns, resyncs, replays, uploads, results, lost        *metrics.Counters
	pending                                                 *metrics.Gauges
	rollbacks                                               *metrics.Histograms
}

func declare(m metrics.Maker) *vectors {
	return &vectors{
		ticks:    m.Counter("battle_ticks", "Ticks that closed.", "kind"),
		late:     m.Counter("battle_late", "Held inputs that missed their tick, and commands that ran on a later one.", "kind", "what"),
		dropped:  m.Counter("battle_dropped_commands", "Commands that never ran.", "kind", "reason"),
		catchUps: m.Counter("battle_catch_ups", "Reliable messages of history, and snapshots.", "kind", "by"),
		refused:  m.Counter("battle_refused", "Messages and clients that a battle refused.", "kind", "reason"),
		desyncs:  m.Counter("battle_desyncs", "Players who were found out of step.", "kind"),
		ended:    m.Counter("battle_matches_ended", "Matches that have an outcome.", "kind", "ending"),
		lost:     m.Counter("battle_matches_lost", "Matches that this node started, and whose node it lost touch with.", "kind"),
		reruns:   m.Counter("battle_resimulations", "Times that the server simulated a match's history.", "kind"),
		resyncs:  m.Counter("battle_resyncs", "True states that were sent to a player who was out of step.", "kind"),
		replays:  m.Counter("battle_replays", "Recordings that have ended.", "kind", "result"),
		uploads:  m.Counter("battle_uploads", "Replays that clients offered.", "kind", "result"),
		results:  m.Counter("battle_results", "Tries at handing a result to the game.", "kind", "result"),
		pending:  m.Gauge("battle_results_pending", "Results that the game has yet to acknowledge.", "kind"),

		rollbacks: m.Histogram("battle_rollback_ticks", "The depth of players' rollbacks, as the relay infers it.", 1, "kind"),
	}
}

// series are the metrics of one kind.
type series struct {
	ticks, lateInputs, lateCommands, fills, snapshots metrics.Counter
	malformed, wrongBuilds, fetchesRefused, desyncs   metrics.Counter
	unplaced, lost                                    metrics.Counter
	dropped                                           [lockstep.Ended]metrics.Counter
	reruns, resyncs                                   metrics.Counter
	ended, replays, uploads, results                  *metrics.Counters
	pending                                           *metrics.Gauges
	rollbacks                                         metrics.Observer
}

func newSeries(srv *evenstep.Server, kind string) series {
	v := metrics.Extend(inside.ServerOf(srv).Metrics(), declare)
	s := series{
		ticks: v.ticks.WithLabelValues(kind), desyncs: v.desyncs.WithLabelValues(kind), ended: v.ended,
		reruns: v.reruns.WithLabelValues(kind), resyncs: v.resyncs.WithLabelValues(kind),
		replays: v.replays, uploads: v.uploads, results: v.results, pending: v.pending, rollbacks: v.rollbacks.WithLabelValues(kind),
		lateInputs: v.late.WithLabelValues(kind, "input"), lateCommands: v.late.WithLabelValues(kind, "command"),
		fills: v.catchUps.WithLabelValues(kind, "history"), snapshots: v.catchUps.WithLabelValues(kind, "snapshot"),
		malformed: v.refused.WithLabelValues(kind, "malformed"), wrongBuilds: v.refused.WithLabelValues(kind, "wrong_build"),
		fetchesRefused: v.refused.WithLabelValues(kind, "fetches"), unplaced: v.refused.WithLabelValues(kind, "no_node"), lost: v.lost.WithLabelValues(kind),
	}
	for fate := lockstep.Late; fate < lockstep.Ended; fate++ {
		s.dropped[fate] = v.dropped.WithLabelValues(kind, fate.String())
	}
	return s
}

func (s *series) add(stats relay.Stats) {
	add := func(c metrics.Counter, n uint64) {
		if n > 0 {
			c.Add(float64(n))
		}
	}
	add(s.ticks, stats.Ticks)
	add(s.lateInputs, stats.LateInputs)
	add(s.lateCommands, stats.LateCommands)
	add(s.fills, stats.Fills)
	add(s.snapshots, stats.Snapshots)
	for fate, n := range stats.Dropped {
		add(s.dropped[fate], n)
	}
}
