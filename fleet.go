package evenstep

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/metrics"
)

// reportEvery is how often a node tells the ledger of its load, and the rooms
// of their members' links.
const reportEvery = 500 * time.Millisecond

// A node is a server as a part of a cluster. The files whose names begin with
// fleet are about the nodes and their rooms; far about a gateway's seats in
// other nodes' rooms; and visitor about a room's members from other nodes.
type node struct {
	inside.Enlistment
	srv              *Server
	ready            chan struct{} // closed when registration is over
	methods          map[string]method
	series           *fleetSeries
	bySeat, byModule metrics.Counter // messages passed on
	news             atomic.Uint64   // counts the descriptions of users that were sent

	seatsMu  sync.RWMutex // taken last
	farSeats map[uint64]*farSeat
	visiting map[uint64]*Member // by seat

	mu       sync.Mutex // taken last
	placed   map[fleet.NodeID]placements
	shunned  map[fleet.NodeID]time.Duration // until when
	located  map[string]fleet.NodeID        // by room id
	stewards map[string]*steward            // by kind
	pulls    map[uint64]*pullSource
}

type fleetSeries struct{ forwarded, seatsLost, moves, leasesLost *metrics.Counters }

func newFleetSeries(m metrics.Maker) *fleetSeries {
	return &fleetSeries{
		forwarded:  m.Counter("cluster_forwarded", "Messages that a gateway passed on, by seat or by module.", "by"),
		seatsLost:  m.Counter("cluster_seats_lost", "Seats that ended because their room's node was lost."),
		moves:      m.Counter("cluster_room_moves", "Rooms that left a draining node: moved, stored or failed.", "result"),
		leasesLost: m.Counter("cluster_holdings_lost", "Users and rooms given up unsaved, because another node had taken them.", "of"),
	}
}

func (is *insideServer) Enlist(ctx context.Context, e inside.Enlistment) {
	srv := (*Server)(is)
	srv.mustBeUnstarted("cluster.Join")
	n := &node{
		Enlistment: e, srv: srv, ready: make(chan struct{}), series: metrics.Extend(srv.metrics, newFleetSeries),
		farSeats: make(map[uint64]*farSeat), visiting: make(map[uint64]*Member),
		placed: make(map[fleet.NodeID]placements), shunned: make(map[fleet.NodeID]time.Duration),
		located: make(map[string]fleet.NodeID), stewards: make(map[string]*steward), pulls: make(map[uint64]*pullSource),
	}
	n.methods = n.coreMethods()
	n.bySeat, n.byModule = n.series.forwarded.WithLabelValues("seat"), n.series.forwarded.WithLabelValues("module")
	// So that no two nodes ever give out the same seat or stream.
	srv.rooms.lastSeat.Store(uint64(e.Self.ID) << 32)
	srv.lastStream.Store(uint64(e.Self.ID) << 32)
	srv.node = n
	e.Start(n.accept)
	n.setClock(ctx)
	is.OnStart(n.report)
	is.OnStart(n.followClock)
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
func (f *insideFleet) Nodes() []fleet.Node                     { return f.Ledger.Nodes() }
func (f *insideFleet) Place(kind string) (fleet.NodeID, error) { return (*node)(f).place(kind) }

func (f *insideFleet) Holder(session any) fleet.NodeID {
	if far := session.(*Session).far; far != nil {
		return far.end.Peer()
	}
	return f.Self()
}

func (f *insideFleet) Call(ctx context.Context, to fleet.NodeID, method string, body []byte) ([]byte, error) {
	return (*node)(f).call(ctx, to, method, body)
}

func (n *node) status() fleet.Status {
	srv := n.srv
	leaving := srv.leaving.Err() != nil
	status := fleet.Status{
		Ready: !leaving, Draining: leaving, Weight: n.Self.Weight,
		Rooms: srv.rooms.count(), Seats: int(srv.rooms.seats.Load()), Kinds: slices.Sorted(maps.Keys(srv.rooms.kinds)),
	}
	_, status.Strained = srv.overload.state()
	srv.mu.Lock()
	defer srv.mu.Unlock()
	status.Sessions = len(srv.sessions)
	return status
}

// report keeps the others up to date until the shutdown.
func (n *node) report(context.Context) {
	close(n.ready)
	ticker := time.NewTicker(reportEvery)
	defer ticker.Stop()
	for leaving := n.srv.leaving.Done(); ; {
		n.Ledger.Report(n.status())
		select {
		case <-ticker.C:
			n.reportQuality()
			n.srv.watchStrain() // a game node sees no logins
		case <-leaving:
			leaving = nil
		case <-n.srv.draining.Done():
			n.Ledger.Report(n.status())
			return
		}
	}
}

// listed reports whether a node is in the ledger.
func (n *node) listed(id fleet.NodeID) bool {
	_, found := slices.BinarySearchFunc(n.Ledger.Nodes(), id, func(other fleet.Node, id fleet.NodeID) int { return cmp.Compare(other.ID, id) })
	return found
}

// gameNodes returns the nodes that may have rooms, this one included even
// before it has said that it is ready.
func (n *node) gameNodes() (ids []fleet.NodeID) {
	if n.Self.Game {
		ids = append(ids, n.Self.ID)
	}
	for _, other := range n.Ledger.Nodes() {
		if other.Game && (other.Ready || other.Draining) && other.ID != n.Self.ID {
			ids = append(ids, other.ID)
		}
	}
	return ids
}
