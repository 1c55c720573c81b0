package console

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/wire"
)

// askTimeout is how long a node may keep a view waiting.
const askTimeout = 3 * time.Second

// A question is what one console asks of another, or of itself. Old and new nodes
// run side by side, so a field of Req or Rsp may be added but never renamed.
type question[Req, Rsp any] struct {
	name   string
	answer func(*Console, context.Context, Req) (Rsp, error)
}

type nothing = struct{}

var questions = []interface{ register(*Console) }{
	askHealth, askCharts, askSessions, askLinks, askRooms, askBattles, askWorld, askCheats, askDesyncs, askReplay, askActions,
	askKick, askDrain, askAnnounce, askReload,
}

func (q question[Req, Rsp]) register(c *Console) {
	c.inside.OnCall("console "+q.name, func(ctx context.Context, _ fleet.NodeID, body []byte) ([]byte, error) {
		var req Req
		if err := json.Unmarshal(body, &req); err != nil {
			return nil, err
		}
		rsp, err := q.answer(c, ctx, req)
		if err != nil {
			return nil, err
		}
		return json.Marshal(rsp)
	})
}

func (q question[Req, Rsp]) ask(ctx context.Context, c *Console, node fleet.NodeID, req Req) (rsp Rsp, _ error) {
	if node == c.self().ID {
		return q.answer(c, ctx, req)
	}
	body, err := json.Marshal(req)
	if err == nil {
		body, err = c.inside.Fleet().Call(ctx, node, "console "+q.name, body)
	}
	if err == nil {
		err = json.Unmarshal(body, &rsp)
	}
	return rsp, err
}

// An origin is the node that a row is from. Two may have the same name.
type origin struct {
	Node     fleet.NodeID `json:"node"`
	NodeName string       `json:"node_name"`
}

func originOf(n fleet.Node) origin { return origin{n.ID, n.Title()} }
func (c *Console) here() origin    { return originOf(c.self()) }

// An absence is a node that an answer lacks.
type absence struct {
	origin
	Error string `json:"error"`
}

// gather asks the nodes at once.
func (q question[Req, Rsp]) gather(ctx context.Context, c *Console, nodes []fleet.Node, req Req) (answers []Rsp, missing []absence) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	got, errs := make([]Rsp, len(nodes)), make([]error, len(nodes))
	var all sync.WaitGroup
	for i, n := range nodes {
		all.Go(func() { got[i], errs[i] = q.ask(ctx, c, n.ID, req) })
	}
	all.Wait()
	missing = []absence{}
	for i, err := range errs {
		if err == nil {
			answers = append(answers, got[i])
		} else {
			missing = append(missing, absence{originOf(nodes[i]), explain(err)})
		}
	}
	return answers, missing
}

func explain(err error) string {
	switch {
	case errors.Is(err, wire.ErrUnknownMessage):
		return "it has no console, or one too old for this"
	case errors.Is(err, wire.ErrUnavailable), errors.Is(err, wire.ErrOutcomeUnknown):
		return "it cannot be reached"
	case errors.Is(err, context.DeadlineExceeded):
		return "it did not answer in time"
	}
	return err.Error()
}

// nodes returns the live nodes. Outside a cluster that is this process, as node 0.
func (c *Console) nodes() []fleet.Node {
	self := c.self()
	if self.ID == 0 {
		return []fleet.Node{self}
	}
	nodes := slices.Clone(c.inside.Fleet().Nodes())
	if !slices.ContainsFunc(nodes, func(n fleet.Node) bool { return n.ID == self.ID }) {
		return append([]fleet.Node{self}, nodes...)
	}
	return nodes
}

func (c *Console) others() []fleet.Node {
	self := c.self().ID
	return slices.DeleteFunc(c.nodes(), func(n fleet.Node) bool { return n.ID == self })
}

// self is node 0 until the server serves, since it may yet join a cluster.
func (c *Console) self() fleet.Node {
	if self := c.enlisted.Load(); self != nil {
		return *self
	}
	return fleet.Node{Name: cmp.Or(c.host, "this process"), Gateway: true, Game: true}
}

func (c *Console) node(id fleet.NodeID) (fleet.Node, error) {
	for _, n := range c.nodes() {
		if n.ID == id {
			return n, nil
		}
	}
	return fleet.Node{}, notFound("no live node has that id")
}

// notFoundUnless does not deny what a silent node may have.
func notFoundUnless(missing []absence, text string) error {
	if len(missing) == 0 {
		return notFound(text)
	}
	return fmt.Errorf("%s among the nodes that answered, but %s did not: %s", text, missing[0].NodeName, missing[0].Error)
}
