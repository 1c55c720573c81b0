package p2p

import "github.com/evenstep/evenstep/internal/metrics"

type vectors struct {
	started, ended, links, bytes, stalls, faults *metrics.Counters
	refused, reruns, replays, results            *metrics.Counters
	connect                                      *metrics.Histograms
}

func declare(m metrics.Maker) *vectors {
	return &vectors{
		started: m.Counter("p2p_matches", "Matches that began, among peers or relayed.", "kind", "mode"),
		ended:   m.Counter("p2p_matches_ended", "Matches among peers that have an outcome.", "kind", "ending"),
		links:   m.Counter("p2p_links", "Players' links to a peer, by their path at the end of the match.", "kind", "path"),
		connect: m.Seconds("p2p_connect", "How long a link took until a path that it uses first worked.", 0.01, "kind", "path"),
		bytes:   m.Counter("p2p_forwarded_bytes", "Datagrams that went from peer to peer through their sessions.", "kind"),
		stalls:  m.Counter("p2p_stalls", "Times that the others went on without a player.", "kind"),
		faults:  m.Counter("p2p_faults", "Players who were proved to be at fault.", "kind", "offence"),
		refused: m.Counter("p2p_refused", "Messages and clients that a match among peers refused.", "kind", "reason"),
		reruns:  m.Counter("p2p_resimulations", "Times that the server simulated a match among peers.", "kind"),
		replays: m.Counter("p2p_replays", "Recordings that have ended.", "kind", "result"),
		results: m.Counter("p2p_results", "Tries at handing a result to the game.", "kind", "result"),
	}
}

// series are the metrics of one kind.
type series struct {
	*vectors
	kind      string
	forwarded metrics.Counter
}

func newSeries(k *Kind) *series {
	v := metrics.Extend(k.inside.Metrics(), declare)
	return &series{v, k.config.Name, v.bytes.WithLabelValues(k.config.Name)}
}

func (s *series) count(c *metrics.Counters, labels ...string) {
	c.WithLabelValues(append([]string{s.kind}, labels...)...).Inc()
}
