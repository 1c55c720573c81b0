package evenstep

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/wire"
)

const (
	// askTimeout bounds a question that a healthy node answers at once.
	askTimeout = 3 * time.Second
	// shunTime is how long a node that could not be reached is tried last. A dead
	// one stays in the ledger until its lease expires.
	shunTime = 2 * time.Second
)

// A method answers another node, or this one if from is nil.
type method struct {
	run   func(ctx context.Context, from *trunkEnd, body []byte) ([]byte, error)
	early bool // it needs nothing that is registered, so it does not wait for that
}

func (n *node) coreMethods() map[string]method {
	early := func(m method) method { m.early = true; return m }
	return map[string]method{
		"time":      early(inJSON(n.tellTime)),
		"sight":     early(inJSON(n.sight)),
		"promise":   inJSON(n.promise),
		"survey":    inJSON(n.survey),
		"fill":      inJSON(n.fill),
		"open":      inJSON(n.openHere),
		"list":      inJSON(n.listHere),
		"call room": inJSON(n.callRoomHere),
		"adopt":     inJSON(n.adopted),
		"sit":       inJSON(n.sit),
		"leave":     inJSON(n.leaveSeat),
		"input":     {run: n.input},
		"request":   inJSON(n.request),
		"evict":     inJSON(n.evict),
		"find":      inJSON(n.findHere),
		"join":      inJSON(n.joinHere),
		"session":   inJSON(n.callSessionHere),
		"http":      inJSON(n.httpHere),
		"transfer":  inJSON(n.transferHere),
		"pull":      {run: n.pull},
	}
}

func inJSON[Req, Rsp any](fn func(context.Context, *trunkEnd, *Req) (Rsp, error)) method {
	return method{run: func(ctx context.Context, from *trunkEnd, body []byte) ([]byte, error) {
		req := new(Req)
		if err := json.Unmarshal(body, req); err != nil {
			return nil, fmt.Errorf("another node's %T: %w", *req, err)
		}
		rsp, err := fn(ctx, from, req)
		if err != nil {
			return nil, err
		}
		return toJSON(rsp), nil
	}}
}

// toJSON takes the messages of package fleet, which cannot fail to encode.
func toJSON(v any) []byte {
	body, _ := json.Marshal(v)
	return body
}

func fromJSON[Rsp any](body []byte, err error) (rsp Rsp, _ error) {
	if err == nil {
		err = json.Unmarshal(body, &rsp)
	}
	return rsp, err
}

// nothing is the answer of a method that only succeeds or fails.
type nothing = struct{}

func ask[Rsp any](ctx context.Context, n *node, to fleet.NodeID, method string, req any) (Rsp, error) {
	return fromJSON[Rsp](n.call(ctx, to, method, toJSON(req)))
}

// gather asks every game node at once. It leaves out those that are gone, and
// returns an error beside the rest if one was too slow or failed.
func gather[Rsp any](ctx context.Context, n *node, method string, req any) (answers map[fleet.NodeID]Rsp, partial error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	answers = make(map[fleet.NodeID]Rsp)
	body := toJSON(req)
	var mu sync.Mutex
	var all sync.WaitGroup
	for _, id := range n.gameNodes() {
		all.Go(func() {
			rsp, err := fromJSON[Rsp](n.call(ctx, id, method, body))
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				answers[id] = rsp
			} else if !fleet.Unreachable(err) {
				partial = errSlowNode
			}
		})
	}
	all.Wait()
	return answers, partial
}

var (
	errSlowNode = wire.ErrUnavailable.With("cause", "a node does not answer")
	errNoLedger = wire.ErrUnavailable.With("cause", "nats")
	errNoNode   = wire.ErrUnavailable.With("cause", "no node takes new work")
)

func (n *node) trunk(ctx context.Context, to fleet.NodeID) (*trunkEnd, error) {
	t, err := n.Mesh.Trunk(ctx, to)
	if err == nil {
		return t.End().(*trunkEnd), nil
	}
	if ctx.Err() == nil {
		n.shun(to)
	}
	return nil, err
}

func (n *node) shun(id fleet.NodeID) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.shunned[id] = n.srv.now() + shunTime
}

func (n *node) call(ctx context.Context, to fleet.NodeID, method string, body []byte) ([]byte, error) {
	if to == n.Self.ID {
		return n.answer(ctx, nil, method, body)
	}
	e, err := n.trunk(ctx, to)
	if err != nil {
		return nil, err
	}
	return e.trunk.Call(ctx, method, body)
}

func (n *node) answer(ctx context.Context, from *trunkEnd, name string, body []byte) (answer []byte, err error) {
	core, isCore := n.methods[name]
	if from != nil && !core.early {
		select {
		case <-n.ready:
		case <-ctx.Done():
			return nil, errNoNode
		}
	}
	err = n.srv.guard("handler", func() (err error) {
		if isCore {
			answer, err = core.run(ctx, from, body)
			return err
		}
		switch handler := n.srv.nodeCalls[name]; {
		case handler == nil:
			err = wire.ErrUnknownMessage.With("id", name)
		case from == nil:
			answer, err = handler(ctx, n.Self.ID, body)
		default:
			answer, err = handler(ctx, from.Peer(), body)
		}
		return err
	})
	if err != nil && from != nil && ctx.Err() == nil {
		err = n.srv.reasonFor(err, "method", name, "caller", from.Peer())
	}
	return answer, err
}
