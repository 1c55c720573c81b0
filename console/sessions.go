package console

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/evenstep/evenstep/internal/inside"
)

type session struct {
	origin
	User    string   `json:"user"`
	Name    string   `json:"name"`
	Address string   `json:"address"`
	Age     float64  `json:"age_seconds"`
	Away    bool     `json:"away"`
	Version uint32   `json:"version"`
	RTT     float64  `json:"rtt_seconds"`
	Loss    float64  `json:"loss_ratio"`
	Lane    bool     `json:"lane"`
	Weak    bool     `json:"weak"`
	Backlog int      `json:"backlog_bytes"`
	Rooms   []string `json:"rooms"`
}

func (s session) key() string { return s.User }

func seconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1e6 }

func (c *Console) describe(s *inside.SessionInfo) session {
	return session{
		origin: c.here(), User: s.User, Name: clip(s.Name, maxUser), Address: s.Addr.String(), Age: s.Age.Round(time.Second).Seconds(),
		Away: s.Away, Version: s.Version, RTT: seconds(s.Quality.RTT), Loss: s.Quality.Loss, Lane: s.Quality.Lane, Weak: s.Quality.Weak,
		Backlog: s.Backlog, Rooms: append([]string{}, s.Rooms...),
	}
}

var askSessions = question[query, page[session]]{"sessions", func(c *Console, _ context.Context, q query) (p page[session], _ error) {
	// Only what could be part of an address is worth formatting each one for.
	addresses := strings.ContainsAny(q.Search, ".:")
	c.operator.EachSession(func(s *inside.SessionInfo) {
		if (q.Room == "" || slices.Contains(s.Rooms, q.Room)) && (q.finds(s.User, s.Name) || addresses && q.finds(s.Addr.String())) {
			p.offer(&q, s.User, func() session { return c.describe(s) })
		}
	})
	return p, nil
}}

func (c *Console) viewSessions(ctx context.Context, v url.Values) (any, error) {
	return list(ctx, c, askSessions, v)
}

// badness is what the worst links have most of. An empty by is the round trip.
func badness(by string, rtt, loss float64, backlog int) float64 {
	switch by {
	case "loss":
		return loss
	case "backlog":
		return float64(backlog)
	}
	return rtt
}

func worstOf(q *query, links []session) []session {
	slices.SortFunc(links, func(a, b session) int {
		return cmp.Or(cmp.Compare(badness(q.By, b.RTT, b.Loss, b.Backlog), badness(q.By, a.RTT, a.Loss, a.Backlog)), cmp.Compare(a.User, b.User))
	})
	return links[:min(len(links), q.Limit)]
}

var askLinks = question[query, page[session]]{"links", func(c *Console, _ context.Context, q query) (p page[session], _ error) {
	bar := 0.0 // what a link must beat to be among the worst so far
	c.operator.EachSession(func(s *inside.SessionInfo) {
		if s.Away {
			return
		}
		if p.Total++; badness(q.By, seconds(s.Quality.RTT), s.Quality.Loss, s.Backlog) <= bar {
			return
		}
		if p.Items = append(p.Items, c.describe(s)); len(p.Items) == 2*q.Limit {
			p.Items = worstOf(&q, p.Items)
			last := p.Items[q.Limit-1]
			bar = badness(q.By, last.RTT, last.Loss, last.Backlog)
		}
	})
	p.Items = worstOf(&q, p.Items)
	return p, nil
}}

func (c *Console) viewLinks(ctx context.Context, v url.Values) (any, error) {
	q, err := parseQuery(v)
	if err != nil {
		return nil, err
	}
	if err := checkChoice(v, "by", "rtt", "loss", "backlog"); err != nil {
		return nil, err
	}
	pages, missing := askLinks.gather(ctx, c, c.nodes(), q)
	all := page[session]{Items: []session{}, Missing: missing}
	for _, p := range pages {
		all.Items, all.Total = append(all.Items, p.Items...), all.Total+p.Total
	}
	all.Items = worstOf(&q, all.Items)
	return all, nil
}
