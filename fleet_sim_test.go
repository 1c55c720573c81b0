package evenstep_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/wire"
)

// A simNode is its own fleet.Ledger and fleet.Mesh.

// hop is how long anything takes to cross the fleet.
const hop = time.Millisecond

func (n *simNode) Self() fleet.NodeID { return n.id }

func (n *simNode) Nodes() (nodes []fleet.Node) {
	n.fleet.locked(func() {
		for _, other := range n.fleet.nodes {
			if other.listed || other == n {
				nodes = append(nodes, other.self)
			}
		}
	})
	return nodes
}

func (n *simNode) Report(status fleet.Status) {
	n.fleet.locked(func() {
		if !n.cut {
			n.self.Status = status
		}
	})
}

func (n *simNode) Sound() (sound bool) {
	n.fleet.locked(func() { sound = !n.cut })
	return sound
}

// visit runs fn at the ledger, if that can be reached.
func (n *simNode) visit(method string, fn func(*simFleet) error) error {
	time.Sleep(hop)
	f := n.fleet
	f.mu.Lock()
	defer f.mu.Unlock()
	if n.cut || time.Now().Before(f.outages[method]) {
		return errNoLedger
	}
	return fn(f)
}

type simLease struct {
	node                          *simNode
	name                          string
	fence                         uint64
	inherited, released, bequeath bool
	freed                         bool // the ledger knows of the release
	onChange                      func(fleet.LeaseState)
}

func (f *simFleet) owner(name string) fleet.NodeID {
	if l := f.names[name]; l != nil && !l.freed && l.node.listed {
		return l.node.id
	}
	return 0
}

func (n *simNode) Acquire(_ context.Context, name string, onChange func(fleet.LeaseState)) (lease fleet.Lease, err error) {
	err = n.visit("Acquire", func(f *simFleet) error {
		if owner := f.owner(name); owner != 0 {
			return &fleet.Taken{Owner: owner}
		}
		f.fence++
		old := f.names[name]
		l := &simLease{node: n, name: name, fence: f.fence, inherited: old != nil && (!old.freed || old.bequeath), onChange: onChange}
		lease, f.names[name], n.leases = l, l, append(n.leases, l)
		return nil
	})
	if err == nil && n.fleet.acquired != nil {
		n.fleet.acquired(n)
	}
	return lease, err
}

func (n *simNode) Owner(_ context.Context, name string) (owner fleet.NodeID, err error) {
	err = n.visit("Owner", func(f *simFleet) error { owner = f.owner(name); return nil })
	return owner, err
}

func (n *simNode) Stash(_ context.Context, name string, data []byte) error {
	return n.visit("Stash", func(f *simFleet) error { f.stashes[name] = data; return nil })
}

func (n *simNode) Stashed(_ context.Context, name string) (data []byte, err error) {
	err = n.visit("Stashed", func(f *simFleet) error { data = f.stashes[name]; return nil })
	return data, err
}

func (n *simNode) Discard(_ context.Context, name string) error {
	return n.visit("Discard", func(f *simFleet) error { delete(f.stashes, name); return nil })
}

func (l *simLease) Fence() uint64   { return l.fence }
func (l *simLease) Inherited() bool { return l.inherited }

func (l *simLease) State() (state fleet.LeaseState) {
	l.node.fleet.locked(func() {
		if (l.node.cut || l.node.unconfirmed) && !l.released {
			state = fleet.InDoubt
		} else if l.released || l.node.fleet.names[l.name] != l {
			state = fleet.Lost
		}
	})
	return state
}

func (l *simLease) Release(_ context.Context, bequeath bool) error {
	l.node.fleet.locked(func() { l.released, l.bequeath = true, bequeath })
	free := func() error { return l.node.visit("Release", func(*simFleet) error { l.freed = true; return nil }) }
	err := free()
	if err != nil {
		go func() {
			for tries := 0; tries < 30 && free() != nil; tries++ {
				time.Sleep(time.Second)
			}
		}()
	}
	return err
}

type simTrunk struct {
	node     *simNode
	other    *simTrunk
	end      fleet.End
	life     context.Context // of both ends
	cancel   context.CancelFunc
	arrivals chan arrival
	lag      atomic.Int64 // of what arrives at this end
	done     chan struct{}
}

type arrival struct {
	sent time.Time
	take func()
}

func (n *simNode) Trunk(_ context.Context, to fleet.NodeID) (fleet.Trunk, error) {
	f := n.fleet
	f.mu.Lock()
	defer f.mu.Unlock()
	if t := n.dialled[to]; t != nil && t.life.Err() == nil {
		return t, nil
	}
	peer := f.nodes[to-1]
	if n.dead || n.frozen || peer.dead || peer.frozen || !peer.listed || peer.accept == nil {
		return nil, wire.ErrUnavailable
	}
	life, cancel := context.WithCancel(context.Background())
	ends := []*simTrunk{{node: n, cancel: cancel}, {node: peer, cancel: cancel}}
	for i, t := range ends {
		t.other, t.life, t.arrivals, t.done = ends[1-i], life, make(chan arrival, 1024), make(chan struct{})
	}
	for _, t := range ends {
		t.end, t.node.trunks = t.node.accept(t), append(t.node.trunks, t)
		go t.read()
	}
	n.dialled[to] = ends[0]
	return ends[0], nil
}

func (t *simTrunk) read() {
	defer close(t.done)
	defer t.end.Closed()
	for t.life.Err() == nil {
		select {
		case a := <-t.arrivals:
			time.Sleep(time.Until(a.sent.Add(hop + time.Duration(t.lag.Load()))))
			var silent bool
			t.node.fleet.locked(func() { silent = t.node.frozen || t.other.node.frozen })
			if !silent && t.life.Err() == nil {
				a.take()
			}
		case <-t.life.Done():
		}
	}
}

func (t *simTrunk) put(take func()) {
	select {
	case t.other.arrivals <- arrival{time.Now(), take}:
	default:
		t.cancel()
	}
}

func (t *simTrunk) Peer() fleet.NodeID    { return t.other.node.id }
func (t *simTrunk) End() fleet.End        { return t.end }
func (t *simTrunk) Break(error)           { t.cancel() }
func (t *simTrunk) Done() <-chan struct{} { return t.done }

func (t *simTrunk) Send(kind byte, head, body []byte) {
	record := append(bytes.Clone(head), body...)
	if tap := t.node.fleet.tap; tap != nil {
		tap(fmt.Sprint("record ", kind), record)
	}
	t.put(func() {
		err := fmt.Errorf("it has %d bytes", len(record))
		if len(record) <= fleet.MaxRecord {
			err = t.other.end.Record(kind, record)
		}
		if err != nil {
			t.node.t.Errorf("a record of kind %d broke a trunk: %v", kind, err)
			t.cancel()
		}
	})
}

func (t *simTrunk) Call(ctx context.Context, method string, body []byte) ([]byte, error) {
	if t.life.Err() != nil {
		return nil, wire.ErrUnavailable
	}
	if tap := t.node.fleet.tap; tap != nil {
		tap(method, body)
	}
	theirs, cancel := context.WithCancel(t.life)
	defer cancel()
	request, answered := bytes.Clone(body), make(chan error, 1)
	var answer []byte
	t.put(func() {
		go func() {
			body, err := t.other.end.Call(theirs, method, request)
			if reason, ok := errors.AsType[*wire.Error](err); ok {
				err = link.ErrorFromWire(link.ErrorToWire(reason))
			} else if err != nil {
				err = wire.ErrInternal
			} else if len(body) > fleet.MaxRecord {
				err = wire.ErrTooLarge
			}
			t.other.put(func() { answer = body; answered <- err })
		}()
	})
	select {
	case err := <-answered:
		return answer, err
	case <-t.life.Done():
		return nil, wire.ErrOutcomeUnknown
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
