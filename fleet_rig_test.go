package evenstep_test

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/wire"
)

// The defaults of packages cluster and trunk.
const (
	leaseTTL     = 5 * time.Second
	trunkTimeout = 10 * time.Second
	drainTimeout = 10 * time.Minute
)

// A simFleet is a cluster on virtual time, whose ledger and trunks are in memory,
// so that a fault can come at an exact moment. Package cluster tests the real ones.
type simFleet struct {
	t      *testing.T
	events *journal
	config evenstep.Config
	// hooks adds to those of the kind "chat", whose state is the texts of its DoReqs.
	hooks func(*simNode, *evenstep.RoomConfig[scroll])
	game  func(*simNode)
	// acquired runs before Acquire returns a lease.
	acquired func(*simNode)
	// tap sees each call by its method, and each record as "record KIND".
	tap func(name string, body []byte)

	mu      sync.Mutex // of all nodes, leases and trunks
	nodes   []*simNode
	names   map[string]*simLease
	stashes map[string][]byte
	fence   uint64
	outages map[string]time.Time // until when, by method of the ledger
}

type scroll struct{ text string }

type simNode struct {
	*rig
	fleet *simFleet
	kind  evenstep.RoomKind[scroll]
	name  string
	id    fleet.NodeID

	self                      fleet.Node
	accept                    fleet.Accept
	listed, cut, frozen, dead bool
	unconfirmed               bool // it reaches the ledger again, but its leases are still in doubt
	dialled                   map[fleet.NodeID]*simTrunk
	trunks                    []*simTrunk
	leases                    []*simLease
	links                     []*netsim.Link
}

var (
	asGateway = fleet.Node{Gateway: true}
	asGame    = fleet.Node{Game: true}
	asBoth    = fleet.Node{Gateway: true, Game: true}
)

// simulateFleet runs test on virtual time.
func simulateFleet(t *testing.T, test func(*testing.T, *simFleet)) {
	t.Helper()
	simulate(t, func(t *testing.T) {
		test(t, &simFleet{
			t: t, events: &journal{t: t},
			names: map[string]*simLease{}, stashes: map[string][]byte{}, outages: map[string]time.Time{},
		})
	})
}

func (f *simFleet) locked(fn func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	fn()
}

func (f *simFleet) start(name string, self fleet.Node) *simNode {
	n := f.enlist(name, self, 0)
	ln := n.net.Listen()
	n.run(func(ctx context.Context) error { return n.srv.Serve(ctx, ln) })
	time.Sleep(time.Millisecond)
	return n
}

// enlist returns a node that is not yet serving.
func (f *simFleet) enlist(name string, self fleet.Node, misset time.Duration) *simNode {
	n := &simNode{rig: newRig(f.t, f.config), fleet: f, name: name, listed: true, dialled: map[fleet.NodeID]*simTrunk{}}
	n.events = f.events
	n.srv.Misset(misset)
	f.locked(func() {
		f.nodes = append(f.nodes, n)
		n.id = fleet.NodeID(len(f.nodes))
		self.ID, self.Weight = n.id, 1
		n.self = self
	})
	inside.ServerOf(n.srv).Enlist(f.t.Context(), inside.Enlistment{
		Self: self, Ledger: n, Mesh: n, DrainTimeout: drainTimeout,
		Start: func(accept fleet.Accept) { f.locked(func() { n.accept = accept }) },
		Close: func(context.Context) {
			time.Sleep(10 * hop)
			n.hangUp()
			f.locked(func() { n.listed = n.listed && n.cut })
		},
	})
	f.t.Cleanup(func() { _ = n.srv.Shutdown(context.Background()) })
	config := evenstep.RoomConfig[scroll]{
		New: func(r *evenstep.Room) (*scroll, error) { return &scroll{string(r.Saved())}, nil },
	}
	if f.hooks != nil {
		f.hooks(n, &config)
	}
	n.kind = evenstep.DefineRoom(n.srv, "chat", config)
	evenstep.OnCall(n.kind, func(s *scroll, m *evenstep.Member, req *testpb.DoReq) (*testpb.DoRsp, error) {
		if s.text += req.Text; req.Text == "close" {
			m.Room().Close()
		}
		return &testpb.DoRsp{Text: s.text + " on " + name}, nil
	})
	evenstep.On(n.kind, func(_ *scroll, m *evenstep.Member, note *testpb.Note) error { return m.Room().Broadcast(note) })
	if f.game != nil {
		f.game(n)
	}
	return n
}

// player dials the first of the gateways that serves, or else any.
func (f *simFleet) player(user string, gateways ...*simNode) *player {
	dial := func(ctx context.Context, network, addr string) (net.Conn, error) {
		var link *netsim.Link
		f.locked(func() {
			for _, n := range slices.Concat(gateways, f.nodes) {
				if link == nil && n.self.Gateway && n.self.Ready && !n.dead {
					link = n.net.Link(netsim.Profile{RTT: rtt})
					n.links = append(n.links, link)
				}
			}
		})
		if link == nil {
			return nil, errors.New("no gateway")
		}
		return link.Dial(ctx, network, addr)
	}
	return newPlayer(f.t, client.Config{URL: "tcp://game.test:7470", Token: user, Dial: dial})
}

func (f *simFleet) login(user string, gateway *simNode) *player {
	f.t.Helper()
	return f.player(user, gateway).connect()
}

func (f *simFleet) stored() (rooms int) {
	f.locked(func() { rooms = len(f.stashes) })
	return rooms
}

// outage makes one method of the ledger fail for a while.
func (f *simFleet) outage(method string, d time.Duration) {
	f.locked(func() { f.outages[method] = time.Now().Add(d) })
}

// cutOff takes the ledger away from n, which the others then take for dead.
func (n *simNode) cutOff() {
	n.fleet.locked(func() { n.cut = true })
	time.AfterFunc(leaseTTL, func() { n.fleet.locked(func() { n.listed = n.listed && !n.cut }) })
}

func (n *simNode) heal() {
	var leases []*simLease
	n.fleet.locked(func() {
		if !n.dead {
			n.cut, n.listed, leases = false, true, slices.DeleteFunc(slices.Clone(n.leases), func(l *simLease) bool { return l.released })
		}
	})
	for _, l := range leases {
		if l.State() == fleet.Lost {
			l.onChange(fleet.Lost)
		}
	}
}

// freeze makes n silent to the ledger and the other nodes.
func (n *simNode) freeze() {
	n.fleet.locked(func() { n.frozen = true })
	n.cutOff()
	time.AfterFunc(trunkTimeout, n.hangUp)
}

func (n *simNode) hangUp() {
	n.fleet.locked(func() { n.dead = true })
	n.breakTrunks()
}

func (n *simNode) breakTrunks() {
	n.fleet.locked(func() {
		for _, t := range n.trunks {
			t.Break(nil)
		}
	})
}

func (n *simNode) cutPlayers() {
	var links []*netsim.Link
	n.fleet.locked(func() { links, n.links = n.links, nil })
	for _, link := range links {
		link.Cut()
	}
}

func (n *simNode) kill() {
	n.cutOff()
	n.hangUp()
	n.cutPlayers()
	_ = n.srv.Shutdown(context.Background())
}

// drain does what SIGTERM does. The channel says when it is over.
func (n *simNode) drain() <-chan error {
	n.stop()
	return later(n.served)
}

func (f *simFleet) wantNothingLeft() {
	f.t.Helper()
	for _, n := range f.nodes {
		if n.dead {
			continue
		}
		n.wantNothingLeft()
		var ends []fleet.End
		for _, t := range n.trunks {
			if t.life.Err() == nil {
				ends = append(ends, t.end)
			}
		}
		if held := n.srv.HeldForFleet(ends...); held != 0 {
			f.t.Errorf("%s still holds %d seats and logs", n.name, held)
		}
		for _, l := range n.leases {
			if l.State() != fleet.Lost {
				f.t.Errorf("%s still holds %s", n.name, l.name)
			}
		}
	}
}

func wantAnswer(t *testing.T, p *player, text, want string) {
	t.Helper()
	seats := p.Seats()
	wantEqual(t, "seats", len(seats), 1)
	got, err := do(seats[0], text)
	must(t, err)
	wantEqual(t, "the answer", got, want)
}

var errNoLedger = wire.ErrUnavailable.With("cause", "nats")
