package world

import (
	"strconv"

	"github.com/evenstep/evenstep/internal/metrics"
	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/realm"
	"github.com/evenstep/evenstep/internal/syspb"
)

// families are the series of all of a server's worlds.
type families struct {
	entities                                            *metrics.Gauges
	moves, refusals, updates, bytes, dropped            *metrics.Counters
	backlog, roundTrips, corrections, stalls, pullBacks *metrics.Histograms
}

func declare(m metrics.Maker) *families {
	return &families{
		entities: m.Gauge("world_entities", "Entities in worlds, players included.", "kind"),
		moves:    m.Counter("world_moves", "Requests to move: accepted, or stale because their epoch had ended.", "kind", "result"),
		refusals: m.Counter("world_refused", "Claims that were not believed.", "kind", "reason"),
		updates:  m.Counter("world_updates", "Updates of one entity to one viewer, resends included.", "kind", "tier"),
		bytes:    m.Counter("world_sent_bytes", "Packed bytes of updates.", "kind"),
		dropped:  m.Counter("world_dropped", "Droppable events left out, and states that could not be sent.", "kind", "what"),

		backlog:     m.Histogram("world_backlog_updates", "Updates that a viewer's budget put off, sampled once a second for each.", 1, "kind"),
		roundTrips:  m.Seconds("world_rtt", "From an update to its acknowledgement, sampled once a second for each viewer.", 0.001, "kind"),
		corrections: m.Histogram("world_correction_bodies", "How far a refused move was from the server's position, in body lengths.", 0.125, "kind"),
		stalls:      m.Seconds("world_stall", "Stalls, as clients report them.", 0.5, "kind"),
		pullBacks:   m.Histogram("world_pull_back_bodies", "Pull-backs of over two body lengths, as clients report them.", 2, "kind"),
	}
}

// series are those of one kind of world.
type series struct {
	entities                                            metrics.Gauge
	moves, staleMoves, bytes, droppedEvents, unsendable metrics.Counter
	updates                                             []metrics.Counter // by tier
	refusals                                            *metrics.Counters
	backlog, roundTrips, corrections, stalls, pullBacks metrics.Observer
}

func newSeries(set *metrics.Set, kind string, tiers int) series {
	f := metrics.Extend(set, declare)
	s := series{
		entities: f.entities.WithLabelValues(kind), bytes: f.bytes.WithLabelValues(kind), refusals: f.refusals,
		moves: f.moves.WithLabelValues(kind, "accepted"), staleMoves: f.moves.WithLabelValues(kind, "stale"),
		droppedEvents: f.dropped.WithLabelValues(kind, "event"), unsendable: f.dropped.WithLabelValues(kind, "state"),
		backlog: f.backlog.WithLabelValues(kind), roundTrips: f.roundTrips.WithLabelValues(kind),
		corrections: f.corrections.WithLabelValues(kind), stalls: f.stalls.WithLabelValues(kind), pullBacks: f.pullBacks.WithLabelValues(kind),
	}
	for tier := range tiers {
		s.updates = append(s.updates, f.updates.WithLabelValues(kind, strconv.Itoa(tier)))
	}
	return s
}

// take adds a tally to the series, and resets it.
func (s *series) take(t *realm.Tally) {
	s.moves.Add(float64(t.Moves))
	s.staleMoves.Add(float64(t.StaleMoves))
	s.bytes.Add(float64(t.Bytes))
	for tier, counter := range s.updates {
		counter.Add(float64(t.Updates[tier]))
	}
	for _, updates := range t.Backlogs {
		s.backlog.Observe(updates)
	}
	for _, ms := range t.RoundTrips {
		s.roundTrips.Observe(ms / 1000)
	}
	*t = realm.Tally{Backlogs: t.Backlogs[:0], RoundTrips: t.RoundTrips[:0]}
}

// A report is a claim too. These bounds keep one client from swamping the sums.
const (
	longestStall = 600_000 // ms
	farthestPull = 4096 * motion.Unit
)

func (k *kind) takeReport(r *syspb.WorldReport) error {
	for _, ms := range r.StallMs {
		k.series.stalls.Observe(float64(min(ms, longestStall)) / 1000)
	}
	for _, units := range r.PullBack {
		k.series.pullBacks.Observe(float64(min(units, farthestPull)) / motion.Unit / k.bodyLength)
	}
	return nil
}
