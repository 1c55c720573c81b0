package ledger

import (
	"cmp"
	"maps"
	"math"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/metrics"
)

// lately is how long a node that has gone is remembered.
const lately = 10 * time.Minute

// A table is this node's copy of the bucket of nodes.
type table struct {
	view  atomic.Pointer[view]
	gauge metrics.Gauge

	mu    sync.Mutex
	self  fleet.Node
	peers map[fleet.NodeID]*peer
	// Every revision up to seen is accounted for, and due is known to exist.
	seen, due uint64
}

// A view is never changed. changed is closed when the next replaces it.
type view struct {
	nodes   []fleet.Node
	changed chan struct{}
}

type peer struct {
	slot[nodeRecord]
	// heard is when this revision was first seen, on this node's clock.
	heard time.Time
	// last is its latest description, which outlasts its burial.
	last   fleet.Node
	listed bool
}

func (p *peer) live() bool { return p.filled && !p.record.Ended }

// Nodes implements fleet.Ledger.
func (l *Ledger) Nodes() []fleet.Node { return l.table.view.Load().nodes }

// Changed returns a channel that is closed when Nodes next changes, if only in a
// Status. Call it before Nodes, so as to miss nothing.
func (l *Ledger) Changed() <-chan struct{} { return l.table.view.Load().changed }

func (t *table) init(self fleet.Node, gauge metrics.Gauge) {
	self.Status = tidy(self.Status)
	t.self, t.gauge, t.peers = self, gauge, map[fleet.NodeID]*peer{}
	t.publish()
}

// tidy makes a status ours to keep, and fit for JSON.
func tidy(s fleet.Status) fleet.Status {
	s.Kinds = slices.Clone(s.Kinds)
	if math.IsNaN(s.Weight) || math.IsInf(s.Weight, 0) {
		s.Weight = 0
	}
	return s
}

func (t *table) publish() {
	nodes := []fleet.Node{t.self}
	for id, p := range t.peers {
		if p.listed && id != t.self.ID {
			nodes = append(nodes, p.last)
		}
	}
	slices.SortFunc(nodes, func(a, b fleet.Node) int { return cmp.Compare(a.ID, b.ID) })
	t.gauge.Set(float64(len(nodes)))
	if old := t.view.Swap(&view{nodes, make(chan struct{})}); old != nil {
		close(old.changed)
	}
}

func (t *table) own() fleet.Node {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.self
}

func (t *table) report(s fleet.Status) (old fleet.Status) {
	t.mu.Lock()
	defer t.mu.Unlock()
	old, t.self.Status = t.self.Status, tidy(s)
	if !reflect.DeepEqual(old, t.self.Status) {
		t.publish()
	}
	return old
}

// apply notes a node's key, unless a later revision is known.
func (t *table) apply(id fleet.NodeID, s slot[nodeRecord]) {
	t.mu.Lock()
	defer t.mu.Unlock()
	old := cmp.Or(t.peers[id], &peer{})
	if s.revision <= old.revision {
		return
	}
	p := &peer{slot: s, heard: time.Now(), last: old.last}
	if p.listed = p.live(); p.listed {
		p.last = s.record.Node
	}
	t.peers[id] = p
	if id != t.self.ID && (p.listed != old.listed || !reflect.DeepEqual(p.last, old.last)) {
		t.publish()
	}
}

// hide unlists the nodes that are overdue at now, on NATS's clock.
func (t *table) hide(now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range t.peers {
		if !p.written.IsZero() && now.Sub(p.written) > p.record.TTL {
			p.listed = false
		}
	}
	t.publish()
}

// overdue returns copies of the live peers that late picks, and forgets those
// that are long gone.
func (t *table) overdue(late func(*peer) bool) map[fleet.NodeID]peer {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.peers, func(_ fleet.NodeID, p *peer) bool { return !p.live() && time.Since(p.heard) > lately })
	found := map[fleet.NodeID]peer{}
	for id, p := range t.peers {
		if id != t.self.ID && p.live() && late(p) {
			found[id] = *p
		}
	}
	return found
}

// forget drops a node whose key has been swept.
func (t *table) forget(id fleet.NodeID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.peers, id)
	t.publish()
}

// recall returns the last that was heard of a node, with an ID of 0 if nothing.
func (t *table) recall(id fleet.NodeID) (n fleet.Node, live bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if id == t.self.ID {
		return t.self, true
	}
	p := cmp.Or(t.peers[id], &peer{})
	return p.last, p.live()
}

// advance notes that nothing lies between the revisions after and to, and reports
// whether that leaves no gap.
func (t *table) advance(after, to uint64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.due = max(t.due, to)
	if after <= t.seen {
		t.seen = max(t.seen, to)
	}
	return t.seen >= to
}

func (t *table) expect(revision uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.due = max(t.due, revision)
}

func (t *table) progress() (seen uint64, behind bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.seen, t.seen < t.due
}
