package console

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// keptActions and maxOrder bound what a process remembers of the actions that it
// was asked for. Its log has them all.
const keptActions, maxOrder = 256, 4 << 10

type action struct {
	origin
	Time    time.Time `json:"time"`
	Address string    `json:"address"`
	Action  string    `json:"action"`
	Order   string    `json:"order"` // as JSON, cut short if it is long
	Error   string    `json:"error"`
}

func (a action) key() string { return newestFirst(a.Time.UnixNano(), a.NodeName) }

// route serves an action, and records each attempt at it.
func route[Order any](c *Console, mux *http.ServeMux, name string, do func(context.Context, Order) (outcome, error)) {
	mux.Handle("POST /api/"+name, inJSON(func(r *http.Request) (any, error) {
		var order Order
		var done outcome
		_, err := parameters(r)
		if err == nil {
			err = decode(r, &order)
		}
		if err == nil {
			// An operator who hangs up must not leave it half done.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), requestTimeout)
			defer cancel()
			done, err = do(ctx, order)
		}
		c.record(name, r.RemoteAddr, order, done, err)
		return done, err
	}))
}

func (c *Console) record(name, from string, order any, done outcome, err error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(order) // it came from JSON
	a := action{origin: c.here(), Time: c.srv.Now().UTC(), Address: from, Action: name, Order: clip(strings.TrimSpace(text.String()), maxOrder)}
	if err != nil {
		a.Error = clip(err.Error(), maxOrder)
		c.series.actions.WithLabelValues(name, "failed").Inc()
		c.log.Warn("an operator's action failed", "action", name, "order", a.Order, "address", from, "error", a.Error)
	} else {
		c.series.actions.WithLabelValues(name, "done").Inc()
		c.log.Info("an operator acted", "action", name, "order", a.Order, "address", from, "nodes_missing", len(done.Missing))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.actions = append(c.actions[max(0, len(c.actions)+1-keptActions):], a)
}

func clip(text string, most int) string {
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "…"
	}
	return text
}

var askActions = question[query, page[action]]{"actions", func(c *Console, _ context.Context, q query) (page[action], error) {
	c.mu.Lock()
	actions := slices.Clone(c.actions)
	c.mu.Unlock()
	return pageOf(&q, actions, func(a action) bool { return q.finds(a.Action, a.Order, a.Address) }), nil
}}

func (c *Console) viewActions(ctx context.Context, v url.Values) (any, error) {
	return list(ctx, c, askActions, v)
}
