package evenstep

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/pause"
	"github.com/evenstep/evenstep/wire"
)

// placements are the rooms sent to a node since it last reported a change, so
// that a burst is spread out.
type placements struct {
	load, count int
	at          time.Duration
}

// placementsLast bounds that memory, for a node whose load happens not to change.
const placementsLast = 3 * time.Second

// takers returns the nodes that take new work and are wanted, this one as it is
// now. Those that have just failed to answer count only if there is no other.
func (n *node) takers(wanted func(*fleet.Node) bool) (nodes []fleet.Node) {
	all := n.Ledger.Nodes()
	for i := range all {
		if other := &all[i]; other.ID != n.Self.ID && other.Ready && wanted(other) {
			nodes = append(nodes, *other)
		}
	}
	self := n.Self
	if self.Status = n.status(); self.Ready && wanted(&self) {
		nodes = append(nodes, self)
	}
	now := n.srv.now()
	n.mu.Lock()
	defer n.mu.Unlock()
	maps.DeleteFunc(n.shunned, func(_ fleet.NodeID, until time.Duration) bool { return until < now })
	if len(n.shunned) == 0 {
		return nodes
	}
	if heard := slices.DeleteFunc(slices.Clone(nodes), func(other fleet.Node) bool { return n.shunned[other.ID] != 0 }); len(heard) > 0 {
		return heard
	}
	return nodes
}

func (n *node) hosts(kind string) []fleet.Node {
	return n.takers(func(other *fleet.Node) bool { return other.Game && slices.Contains(other.Kinds, kind) })
}

// canPlace returns the nodes that a new room could go to, or why there are none.
func (n *node) canPlace(kind string) ([]fleet.Node, error) {
	if !n.Ledger.Sound() {
		return nil, errNoLedger
	}
	if nodes := n.hosts(kind); len(nodes) > 0 {
		return unstrained(nodes), nil
	}
	return nil, errNoNode
}

// place picks the node with the fewest rooms, seats and sessions for its weight.
func (n *node) place(kind string) (fleet.NodeID, error) {
	nodes, err := n.canPlace(kind)
	if err != nil {
		return 0, err
	}
	now := n.srv.now()
	// A new room counts as itself and two players until the node says otherwise.
	const newRoom = 3
	n.mu.Lock()
	defer n.mu.Unlock()
	maps.DeleteFunc(n.placed, func(_ fleet.NodeID, p placements) bool { return now > p.at+placementsLast })
	sent := func(other fleet.Node) placements {
		load := other.Rooms + other.Seats + other.Sessions
		if p := n.placed[other.ID]; p.load == load {
			return p
		}
		return placements{load: load}
	}
	share := func(other fleet.Node) float64 {
		p := sent(other)
		return float64(p.load+newRoom*p.count) / other.Weight
	}
	best := slices.MinFunc(nodes, func(a, b fleet.Node) int { return cmp.Or(cmp.Compare(share(a), share(b)), cmp.Compare(a.ID, b.ID)) })
	p := sent(best)
	n.placed[best.ID] = placements{p.load, p.count + 1, now}
	return best.ID, nil
}

// favourite picks the same node for a key as every other node does, and few keys
// move when the nodes change. It returns 0 if there is none.
func favourite(nodes []fleet.Node, key string) (id fleet.NodeID) {
	var best uint64
	for _, other := range nodes {
		if score := xxh3.HashString(strconv.Itoa(int(other.ID)) + " " + key); score >= best {
			id, best = other.ID, score
		}
	}
	return id
}

// withAnother asks the node that choose picks. If that has died or begun to drain
// unnoticed, and so has done nothing, it tries others.
func withAnother[T any](n *node, choose func() (fleet.NodeID, error), try func(fleet.NodeID) (T, error)) (value T, err error) {
	for tried := make(map[fleet.NodeID]bool); ; {
		id, none := choose()
		if none != nil || tried[id] {
			return value, cmp.Or(err, none)
		}
		tried[id] = true
		if value, err = try(id); !errors.Is(err, wire.ErrUnavailable) {
			return value, err
		}
		n.shun(id)
	}
}

// open opens a room on the least loaded node.
func (n *node) open(ctx context.Context, o *fleet.Opening) (spot spot, info fleet.Room, err error) {
	info, err = withAnother(n, func() (fleet.NodeID, error) { return n.place(o.Kind) }, func(id fleet.NodeID) (fleet.Room, error) {
		spot.Node = id
		if id == n.Self.ID {
			return n.openHere(ctx, nil, o)
		}
		return ask[fleet.Room](ctx, n, id, "open", o)
	})
	if spot.RoomID = info.ID; err == nil {
		n.remember(info.ID, spot.Node)
	}
	return spot, info, err
}

// awaitHost lets a gateway that creates rooms as it starts wait for a game node.
func (n *node) awaitHost(ctx context.Context, kind string) {
	if !n.srv.started.Load() && len(n.hosts(kind)) == 0 {
		n.srv.log.Info("waiting for a game node", "kind", kind)
		for len(n.hosts(kind)) == 0 && pause.For(ctx, leasePoll) {
		}
	}
}

// A steward takes the joins of one kind in turn, for the whole fleet, so that two
// players who arrive together do not each open a room. Two nodes can briefly both
// think that they are it, which costs a half-empty room at worst.
type steward struct {
	turn    chan struct{}
	filling map[string]fleet.NodeID // by family: where the last wish fitted
}

func (n *node) reserveInKind(ctx context.Context, w *fleet.Wish) (fleet.Spot, error) {
	return withAnother(n, func() (fleet.NodeID, error) {
		if id := favourite(n.hosts(w.Kind), w.Kind); id != 0 {
			return id, nil
		}
		return 0, errNoNode
	}, func(id fleet.NodeID) (fleet.Spot, error) { return n.askForPlaces(ctx, id, "fill", w) })
}

// askForPlaces counts a lost answer as none, since a promise expires by itself.
func (n *node) askForPlaces(ctx context.Context, to fleet.NodeID, method string, w *fleet.Wish) (fleet.Spot, error) {
	found, err := ask[fleet.Spot](ctx, n, to, method, w)
	if errors.Is(err, wire.ErrOutcomeUnknown) {
		err = errSlowNode
	}
	return found, err
}

func (n *node) fill(ctx context.Context, _ *trunkEnd, w *fleet.Wish) (fleet.Spot, error) {
	k := n.srv.rooms.kinds[w.Kind]
	if k == nil {
		return fleet.Spot{}, errNoKind
	}
	n.mu.Lock()
	st := n.stewards[w.Kind]
	if st == nil {
		st = &steward{turn: make(chan struct{}, 1), filling: make(map[string]fleet.NodeID)}
		n.stewards[w.Kind] = st
	}
	n.mu.Unlock()
	select {
	case st.turn <- struct{}{}:
		defer func() { <-st.turn }()
	case <-ctx.Done():
		return fleet.Spot{}, ctx.Err()
	}
	found, err := n.findOrOpen(ctx, k, w, st.filling[w.Family])
	if len(st.filling) >= maxLocated {
		clear(st.filling)
	}
	st.filling[w.Family] = found.Node
	return found, err
}

func (n *node) findOrOpen(ctx context.Context, k *kind, w *fleet.Wish, likely fleet.NodeID) (fleet.Spot, error) {
	promiseAt := func(id fleet.NodeID) (fleet.Spot, error) {
		ctx, cancel := context.WithTimeout(ctx, askTimeout)
		defer cancel()
		return ask[fleet.Spot](ctx, n, id, "promise", w)
	}
	if likely != 0 {
		if found, err := promiseAt(likely); err == nil {
			return found, nil
		}
	}
	surveys, _ := gather[fleet.Survey](ctx, n, "survey", w) // a slow node's rooms are passed over
	byAge := slices.SortedFunc(maps.Keys(surveys), func(a, b fleet.NodeID) int { return cmp.Compare(surveys[a].Vacancy, surveys[b].Vacancy) })
	var families []fleet.Family
	for _, id := range byAge {
		if families = append(families, surveys[id].Families...); surveys[id].Vacancy != 0 {
			if found, err := promiseAt(id); err == nil {
				return found, nil
			}
		}
	}
	o, err := k.nextRoom(w, families)
	if err != nil {
		return fleet.Spot{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*askTimeout)
	defer cancel()
	opened, _, err := n.open(ctx, o)
	return opened.Spot, err
}

func (n *node) survey(_ context.Context, _ *trunkEnd, w *fleet.Wish) (fleet.Survey, error) {
	d := &n.srv.rooms
	d.mu.Lock()
	defer d.mu.Unlock()
	k := d.kinds[w.Kind]
	if k == nil {
		return fleet.Survey{}, nil
	}
	survey := fleet.Survey{Families: k.families(w)}
	if r := d.vacancy(k, w); r != nil {
		survey.Vacancy = r.serial
	}
	return survey, nil
}

func (n *node) promise(_ context.Context, _ *trunkEnd, w *fleet.Wish) (fleet.Spot, error) {
	found, err := n.srv.rooms.reserve(w, false)
	found.Node = n.Self.ID
	return found.Spot, err
}
