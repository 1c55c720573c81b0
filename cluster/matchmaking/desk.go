package matchmaking

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/internal/clustered"
	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/wire"
)

// watchEvery is how often a node looks at its own copy of the list of nodes.
const watchEvery = 100 * time.Millisecond

// A desk is one node's part in all the queues.
type desk struct {
	clustered.Parts
	queues map[string]*Queue // fixed once the server serves
	wake   chan struct{}

	mu      sync.Mutex
	stubs   map[string]*stub // by ticket
	berths  map[string]*stub // by user
	errands []func(context.Context)
	closed  bool
}

type deskKey struct{}

func deskOf(node *cluster.Node) *desk {
	parts := clustered.Of(node)
	return parts.Inside.Shared(deskKey{}, func() any {
		return &desk{
			Parts: parts, queues: make(map[string]*Queue), wake: make(chan struct{}, 1),
			stubs: make(map[string]*stub), berths: make(map[string]*stub),
		}
	}).(*desk)
}

func (d *desk) register() {
	openCall.handle(d, d.open)
	claimCall.handle(d, d.claim)
	settleCall.handle(d, d.settle)
	quitCall.handle(d, d.quit)
	cancelCall.handle(d, d.cancel)
	lookCall.handle(d, d.look)
	fillCall.handle(d, d.fill)
	d.Inside.OnStart(d.run)
}

func (d *desk) now() time.Duration { return time.Duration(d.Server.Now().UnixNano()) }

func (d *desk) node(id fleet.NodeID) (fleet.Node, bool) {
	nodes := d.Ledger.Nodes()
	if i := slices.IndexFunc(nodes, func(n fleet.Node) bool { return n.ID == id }); i >= 0 {
		return nodes[i], true
	}
	return fleet.Node{}, false
}

func (d *desk) lives(id fleet.NodeID) bool {
	_, ok := d.node(id)
	return ok
}

// later has an errand run outside the lock, as work that a shutdown waits for.
func (d *desk) later(errand func(context.Context)) {
	d.errands = append(d.errands, errand)
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

// run starts the errands and watches for dead nodes, until the shutdown.
func (d *desk) run(context.Context) {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	known := d.Ledger.Nodes()
	for open := true; open; {
		select {
		case <-d.wake:
		case <-ticker.C:
			nodes := d.Ledger.Nodes()
			for _, was := range known {
				if !slices.ContainsFunc(nodes, func(n fleet.Node) bool { return n.ID == was.ID }) {
					d.bury(was.ID)
				}
			}
			known = nodes
		case <-d.Inside.Draining().Done():
			d.close()
			open = false
		}
		d.mu.Lock()
		errands := d.errands
		d.errands = nil
		d.mu.Unlock()
		for _, errand := range errands {
			d.Inside.Go(errand)
		}
	}
}

// bury ends the tickets that depended on a node.
func (d *desk) bury(dead fleet.NodeID) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, st := range d.stubs {
		if st.claim != nil && st.claim.by == dead {
			st.abandon()
		} else if i := slices.IndexFunc(st.Players, func(p entrant) bool { return p.Node == dead }); i >= 0 {
			st.stop(wire.ErrNoSession.With("user", string(st.Players[i].User)))
		}
	}
}

func (d *desk) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	for _, st := range d.stubs {
		if st.claim != nil {
			st.abandon()
		} else {
			st.stop(wire.ErrShutdown)
		}
	}
}

// guard runs a hook, and reports whether it returned.
func (d *desk) guard(hook func()) (returned bool) {
	defer func() {
		if v := recover(); v != nil {
			d.Inside.Metrics().Panics.WithLabelValues("hook").Inc()
			d.Inside.Log().Sample(slog.LevelError, "game code panicked", "in", "matchmaking", "panic", fmt.Sprint(v), "stack", string(debug.Stack()))
		}
	}()
	hook()
	return true
}
