package matchmaking

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/evenstep/evenstep/internal/metrics"
)

type vectors struct {
	waiting, offers, matcher  *metrics.Gauges
	ended, refused, proposals *metrics.Counters
	waited, round             *metrics.Histograms
}

func declare(m metrics.Maker) *vectors {
	return &vectors{
		waiting:   m.Gauge("matchmaking_tickets_waiting", "Live tickets whose leader is on this node.", "queue"),
		ended:     m.Counter("matchmaking_tickets_ended", "Tickets that have ended: matched, or the reason why not.", "queue", "reason"),
		refused:   m.Counter("matchmaking_tickets_refused", "Tickets that were not entered.", "queue", "reason"),
		waited:    m.Seconds("matchmaking_ticket_wait", "Time from a ticket's entry to its end.", 0.125, "queue", "reason"),
		offers:    m.Gauge("matchmaking_offers", "Offers of vacant places made on this node.", "queue"),
		matcher:   m.Gauge("matchmaking_matcher", "1 on the node that matches the queue.", "queue"),
		proposals: m.Counter("matchmaking_proposals", "Tries at seating tickets: started, filled, unclaimed or failed.", "queue", "result"),
		round:     m.Seconds("matchmaking_round", "Time to find one round's matches.", 0.00025, "queue"),
	}
}

// series are one queue's.
type series struct {
	waiting, offers, matcher  metrics.Gauge
	ended, refused, proposals *metrics.Counters
	waited                    prometheus.ObserverVec
	round                     metrics.Observer
}

func newSeries(set *metrics.Set, name string) series {
	v, queue := metrics.Extend(set, declare), prometheus.Labels{"queue": name}
	return series{
		waiting: v.waiting.With(queue), offers: v.offers.With(queue), matcher: v.matcher.With(queue),
		ended: v.ended.MustCurryWith(queue), refused: v.refused.MustCurryWith(queue), proposals: v.proposals.MustCurryWith(queue),
		waited: v.waited.MustCurryWith(queue), round: v.round.With(queue),
	}
}
