package console

import (
	"context"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/metrics"
)

// window is how far back a percentile looks.
const window = 30 * time.Second

// charted are the histograms, by their names in /metrics without the prefix.
var charted = []string{
	"rtt_seconds", "tick_seconds", "backlog_bytes", "world_backlog_updates", "world_correction_bodies", "battle_rollback_ticks", "fragment_drop_ratio",
}

type histograms = map[string]metrics.Buckets

type reading struct {
	at  time.Time
	all histograms
}

// A history has the readings that requests have caused, so nothing is read while
// nobody looks. A window is the difference of two.
type history struct {
	mu       sync.Mutex
	readings []reading // oldest first, a second apart at least
}

// since records now, and returns the oldest reading in the window, or else the
// newest before it. The caller holds mu.
func (h *history) since(now, first reading) reading {
	if h.readings == nil {
		h.readings = []reading{first}
	}
	for len(h.readings) > 1 && now.at.Sub(h.readings[0].at) > window {
		h.readings = h.readings[1:]
	}
	if now.at.Sub(h.readings[len(h.readings)-1].at) >= time.Second {
		h.readings = append(h.readings, now)
	}
	return h.readings[0]
}

type recent struct {
	Seconds    float64    `json:"seconds"`
	Histograms histograms `json:"histograms"`
}

var askCharts = question[nothing, recent]{"charts", (*Console).readCharts}

func (c *Console) readCharts(context.Context, nothing) (recent, error) {
	c.history.mu.Lock() // from here, so that readings are in order
	defer c.history.mu.Unlock()
	now := reading{time.Now(), make(histograms)}
	for _, name := range charted {
		now.all[name] = c.inside.Metrics().Buckets(name)
	}
	base := c.history.since(now, reading{at: c.opened})
	r := recent{now.at.Sub(base.at).Seconds(), make(histograms)}
	for name, b := range now.all {
		r.Histograms[name] = b.Since(base.all[name])
	}
	return r, nil
}

type percentiles struct {
	Samples uint64  `json:"samples"`
	P50     float64 `json:"p50"`
	P95     float64 `json:"p95"`
	P99     float64 `json:"p99"`
	// The histogram cannot tell values apart below Floor, or above Ceiling.
	Floor   float64 `json:"floor"`
	Ceiling float64 `json:"ceiling"`
}

func (c *Console) viewCharts(ctx context.Context, v url.Values) (any, error) {
	nodes, err := c.chosen(v)
	if err != nil {
		return nil, err
	}
	answers, missing := askCharts.gather(ctx, c, nodes, nothing{})
	covered, charts := 0.0, make(map[string]percentiles)
	for _, name := range charted {
		var sum metrics.Buckets
		for _, r := range answers {
			covered = max(covered, r.Seconds)
			sum.Add(r.Histograms[name])
		}
		p := percentiles{Samples: sum.Samples(), P50: sum.Quantile(0.5), P95: sum.Quantile(0.95), P99: sum.Quantile(0.99)}
		if n := len(sum.Bounds); n > 0 {
			p.Floor, p.Ceiling = sum.Bounds[0], sum.Bounds[n-1]
		}
		charts[name] = p
	}
	return map[string]any{"window_seconds": covered, "charts": charts, "missing": missing}, nil
}

// chosen returns the node that a request names, or else all.
func (c *Console) chosen(v url.Values) ([]fleet.Node, error) {
	if v.Get("node") == "" {
		return c.nodes(), nil
	}
	id, err := strconv.ParseUint(v.Get("node"), 10, 32)
	if err != nil {
		return nil, invalid("node must be the id of one")
	}
	n, err := c.node(fleet.NodeID(id))
	return []fleet.Node{n}, err
}
