package console

import (
	"cmp"
	"context"
	"net/url"
	runtimemetrics "runtime/metrics"
	"slices"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
)

type health struct {
	ID      fleet.NodeID `json:"id"`
	Name    string       `json:"name"`
	Gateway bool         `json:"gateway"`
	Game    bool         `json:"game"`
	// State is "ready", or why not.
	State string `json:"state"`
	// Logins is "open", or in an overload "paced" or "held_back".
	Logins     string  `json:"logins"`
	Sessions   int     `json:"sessions"`
	Rooms      int     `json:"rooms"`
	Seats      int     `json:"seats"`
	Age        float64 `json:"age_seconds"`
	Heap       uint64  `json:"heap_bytes"`
	Goroutines uint64  `json:"goroutines"`
}

func (c *Console) unready() string {
	if why := c.operator.Unready(); why != "" || c.rules.current.Load() != nil {
		return why
	}
	return "reading_bans"
}

var askHealth = question[nothing, health]{"health", func(c *Console, _ context.Context, _ nothing) (health, error) {
	self := c.self()
	samples := []runtimemetrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/sched/goroutines:goroutines"}}
	runtimemetrics.Read(samples)
	h := health{
		ID: self.ID, Name: self.Title(), Gateway: self.Gateway, Game: self.Game, State: cmp.Or(c.unready(), "ready"), Logins: c.operator.Logins(),
		Age: time.Since(c.opened).Round(time.Second).Seconds(), Heap: samples[0].Value.Uint64(), Goroutines: samples[1].Value.Uint64(),
	}
	h.Sessions, h.Rooms, h.Seats = c.operator.Load()
	return h, nil
}}

func (c *Console) viewNodes(ctx context.Context, _ url.Values) (any, error) {
	nodes := c.nodes()
	answers, missing := askHealth.gather(ctx, c, nodes, nothing{})
	items := make([]health, len(nodes))
	for i, n := range nodes {
		// The ledger still has what a silent node last said.
		items[i] = health{ID: n.ID, Name: n.Title(), Gateway: n.Gateway, Game: n.Game, State: "no_answer", Sessions: n.Sessions, Rooms: n.Rooms, Seats: n.Seats}
		if at := slices.IndexFunc(answers, func(h health) bool { return h.ID == n.ID }); at >= 0 {
			items[i] = answers[at]
		}
	}
	return map[string]any{"items": items, "total": len(items), "missing": missing, "self": c.self().ID, "can_announce": c.config.Announce != nil}, nil
}
