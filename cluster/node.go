package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/broker"
	"github.com/evenstep/evenstep/internal/clustered"
	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/ledger"
	"github.com/evenstep/evenstep/internal/trunk"
)

// closeTimeout bounds the goodbyes to the other nodes and to NATS.
const closeTimeout = 2 * time.Second

// A Node is one server's part in a cluster. It is safe for concurrent use.
type Node struct {
	parts clustered.Parts
	self  fleet.Node
}

func init() {
	clustered.Of = func(node any) clustered.Parts { return node.(*Node).parts }
	clustered.BrokerConfig = func(nats any) broker.Config { return brokerConfig(nats.(NATS)) }
}

func brokerConfig(nats NATS) broker.Config {
	return broker.Config{
		URL: nats.URL, Dir: nats.Dir, Listen: nats.Listen, Prefix: nats.Prefix, Replicas: nats.Replicas,
		User: nats.User, Password: nats.Password, Token: nats.Token, CredentialsFile: nats.CredentialsFile, TLS: nats.TLS,
	}
}

// Join makes srv, which must not be serving yet, a node of a cluster. ctx bounds
// the connecting. The node takes work from when srv serves, and leaves the
// cluster at the end of srv's shutdown.
func Join(ctx context.Context, srv *evenstep.Server, config Config) (*Node, error) {
	config = config.withDefaults()
	if err := config.check(); err != nil {
		return nil, err
	}
	in := inside.ServerOf(srv)
	if in.Fleet() != nil {
		return nil, errors.New("cluster: the server has joined a cluster already")
	}
	n := &Node{parts: clustered.Parts{Server: srv, Inside: in}}
	if err := n.connect(ctx, config); err != nil {
		n.close(ctx)
		return nil, fmt.Errorf("cluster: %w", err)
	}
	in.Enlist(ctx, inside.Enlistment{
		Self: n.self, Ledger: n.parts.Ledger, Mesh: n.parts.Mesh, DrainTimeout: config.DrainTimeout, Close: n.close,
		Start: func(accept fleet.Accept) {
			n.parts.Mesh.Start(trunk.Config{Self: n.self.ID, Lookup: n.parts.Ledger.Lookup, Accept: accept, Logger: in.Log().Logger, Metrics: in.Metrics()})
		},
	})
	return n, nil
}

func (n *Node) connect(ctx context.Context, config Config) (err error) {
	in, nats := n.parts.Inside, brokerConfig(config.NATS)
	if n.parts.Mesh, err = trunk.Listen(config.Listen); err != nil {
		return err
	}
	nats.Logger = in.Log().Logger
	n.parts.Broker, err = broker.Open(ctx, nats)
	if err != nil {
		return err
	}
	n.self = fleet.Node{
		Name: config.Name, Addr: config.advertised(n.parts.Mesh.Addr()), Key: n.parts.Mesh.Key(),
		Gateway: config.Role != Game, Game: config.Role != Gateway,
		Modules: slices.Clone(config.Modules), Status: fleet.Status{Weight: config.Weight},
	}
	n.parts.Ledger, err = ledger.Open(ctx, n.parts.Broker, n.self, ledger.Config{TTL: config.LeaseTTL, Logger: in.Log().Logger, Metrics: in.Metrics()})
	if err == nil {
		n.self.ID = n.parts.Ledger.Self()
	}
	return err
}

// close runs even when a shutdown is out of time, so that the leases are free at once.
func (n *Node) close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	if n.parts.Mesh != nil {
		n.parts.Mesh.Close(ctx)
	}
	if n.parts.Ledger != nil {
		n.parts.Ledger.Close(ctx)
	}
	if n.parts.Broker != nil {
		n.parts.Broker.Close()
	}
}

// NodeInfo describes a node as it last reported.
type NodeInfo struct {
	Name string
	Role Role
	// Ready is set while it serves and takes new work, and Draining afterwards.
	Ready, Draining        bool
	Sessions, Rooms, Seats int
}

func describe(node fleet.Node) NodeInfo {
	info := NodeInfo{Name: node.Title(), Ready: node.Ready, Draining: node.Draining, Sessions: node.Sessions, Rooms: node.Rooms, Seats: node.Seats}
	if !node.Game {
		info.Role = Gateway
	} else if !node.Gateway {
		info.Role = Game
	}
	return info
}

// Name returns the node's own name.
func (n *Node) Name() string { return describe(n.self).Name }

// Nodes returns the live nodes, this one included, oldest first. While NATS is
// away they are those last known.
func (n *Node) Nodes() (nodes []NodeInfo) {
	for _, node := range n.parts.Ledger.Nodes() {
		nodes = append(nodes, describe(node))
	}
	return nodes
}
