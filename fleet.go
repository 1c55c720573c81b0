package evenstep

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/wire"
)

// reportEvery is how often a node tells the ledger of its load.
const reportEvery = 500 * time.Millisecond

// A node is a server as a part of a cluster.
type node struct {
	inside.Enlistment
	srv   *Server
	ready chan struct{} // closed when registration is over

	mu     sync.Mutex // taken last
	placed map[fleet.NodeID]placements
}

// placements are the rooms sent to a node since it last reported a change.
type placements struct{ rooms, seats, since int }

func (is *insideServer) Enlist(e inside.Enlistment) fleet.Accept {
	srv := (*Server)(is)
	srv.mustBeUnstarted("cluster.Join")
	n := &node{Enlistment: e, srv: srv, ready: make(chan struct{}), placed: make(map[fleet.NodeID]placements)}
	srv.node = n
	is.OnStart(n.report)
	return n.accept
}

func (is *insideServer) Fleet() inside.Fleet {
	if is.node == nil {
		return nil
	}
	return (*insideFleet)(is.node)
}

func (is *insideServer) OnCall(method string, handler inside.CallHandler) {
	(*Server)(is).mustBeUnstarted("a function that registers a handler")
	if is.nodeCalls[method] != nil {
		panic("evenstep: " + method + " already has a handler")
	}
	is.nodeCalls[method] = handler
}

type insideFleet node

func (f *insideFleet) Self() fleet.NodeID                      { return f.Ledger.Self() }
func (f *insideFleet) Place(kind string) (fleet.NodeID, error) { return (*node)(f).place(kind) }
func (f *insideFleet) Holder(any) fleet.NodeID                 { return f.Self() }

func (f *insideFleet) Call(ctx context.Context, to fleet.NodeID, method string, body []byte) ([]byte, error) {
	return (*node)(f).call(ctx, to, method, body)
}

func (n *node) status() fleet.Status {
	srv := n.srv
	draining := srv.leaving.Err() != nil
	status := fleet.Status{
		Ready: !draining, Draining: draining, Weight: n.Self.Weight,
		Rooms: srv.rooms.count(), Kinds: slices.Sorted(maps.Keys(srv.rooms.kinds)),
	}
	srv.mu.Lock()
	defer srv.mu.Unlock()
	status.Sessions = len(srv.sessions)
	return status
}

// report keeps the ledger up to date until the shutdown.
func (n *node) report(context.Context) {
	close(n.ready)
	ticker := time.NewTicker(reportEvery)
	defer ticker.Stop()
	for {
		n.Ledger.Report(n.status())
		select {
		case <-ticker.C:
		case <-n.srv.draining.Done():
			n.Ledger.Report(n.status())
			return
		}
	}
}

func (n *node) place(kind string) (fleet.NodeID, error) {
	if !n.Ledger.Sound() {
		return 0, wire.ErrUnavailable.With("cause", "nats")
	}
	for _, other := range n.Ledger.Nodes() {
		if other.Game && other.Ready && slices.Contains(other.Kinds, kind) {
			return other.ID, nil
		}
	}
	return 0, wire.ErrUnavailable.With("cause", "no game node")
}

func (n *node) call(ctx context.Context, to fleet.NodeID, method string, body []byte) ([]byte, error) {
	if to == n.Self.ID {
		return n.answer(ctx, to, method, body)
	}
	t, err := n.Mesh.Trunk(ctx, to)
	if err != nil {
		return nil, err
	}
	return t.Call(ctx, method, body)
}

func (n *node) answer(ctx context.Context, from fleet.NodeID, method string, body []byte) (answer []byte, err error) {
	select {
	case <-n.ready:
	case <-ctx.Done():
		return nil, wire.ErrUnavailable
	}
	handler := n.srv.nodeCalls[method]
	if handler == nil {
		return nil, wire.ErrUnknownMessage.With("id", method)
	}
	err = n.srv.guard("handler", func() (err error) {
		answer, err = handler(ctx, from, body)
		return err
	})
	return answer, err
}

type trunkEnd struct {
	node *node
	fleet.Trunk
}

func (n *node) accept(t fleet.Trunk) fleet.End { return &trunkEnd{n, t} }
func (e *trunkEnd) Record(byte, []byte) error  { return nil }
func (e *trunkEnd) Closed()                    {}
func (e *trunkEnd) Call(ctx context.Context, method string, body []byte) ([]byte, error) {
	return e.node.answer(ctx, e.Peer(), method, body)
}
