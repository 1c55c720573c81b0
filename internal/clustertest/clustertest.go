// Package clustertest runs the nodes of a cluster in a test's own process, on
// loopback sockets and in real time.
package clustertest

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/internal/clustered"
	"github.com/evenstep/evenstep/internal/ingress"
)

// Patience is how long a test waits for what should be prompt, on a busy machine.
const Patience = 40 * time.Second

// Options describe a node.
type Options struct {
	// Server's Auth defaults to one that takes the token for the user's id. Its
	// log is shown if EVENSTEP_TEST_LOG is set.
	Server evenstep.Config
	// Cluster embeds NATS in a temporary folder unless it has a URL or a Dir.
	// LeaseTTL defaults to 2 s.
	Cluster cluster.Config
	// Game registers the handlers and rooms.
	Game func(*evenstep.Server, *cluster.Node)
}

// A Node is a server that is serving.
type Node struct {
	*cluster.Node
	Server *evenstep.Server
	Addr   string // for clients

	t        testing.TB
	listener listener
	lane     net.PacketConn
	cancel   context.CancelFunc
	served   chan struct{}
	err      error
}

// A listener remembers its connections.
type listener struct {
	net.Listener
	conns sync.Map
	dead  atomic.Bool
}

func (l *listener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if l.conns.Store(conn, nil); !l.dead.Load() {
			return conn, nil
		}
		_ = conn.Close()
	}
}

// hangUp leaves the closing of each descriptor to its owner.
func (l *listener) hangUp() {
	l.dead.Store(true)
	for conn := range l.conns.Range {
		_ = conn.(*net.TCPConn).CloseWrite()
	}
}

type tokenIsUser struct{}

func (tokenIsUser) Authenticate(_ context.Context, login evenstep.Login) (evenstep.Identity, error) {
	return evenstep.Identity{UserID: login.Token, Attrs: map[string]string{"name": login.Token}}, nil
}

// Start starts a node, which the test's end shuts down without a drain.
func Start(t testing.TB, o Options) *Node {
	t.Helper()
	if o.Server.Auth == nil {
		o.Server.Auth = tokenIsUser{}
	}
	if os.Getenv("EVENSTEP_TEST_LOG") == "" {
		o.Server.Logger = cmp.Or(o.Server.Logger, slog.New(slog.DiscardHandler))
	}
	if o.Cluster.NATS.URL+o.Cluster.NATS.Dir == "" {
		o.Cluster.NATS.Dir = t.TempDir()
	}
	o.Cluster.LeaseTTL = cmp.Or(o.Cluster.LeaseTTL, 2*time.Second)
	n := &Node{Server: evenstep.NewServer(o.Server), t: t, served: make(chan struct{})}
	joining, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	var err error
	if n.Node, err = cluster.Join(joining, n.Server, o.Cluster); err != nil {
		t.Fatal(err)
	}
	if o.Game != nil {
		o.Game(n.Server, n.Node)
	}
	ln, lane, err := ingress.Listen(joining, "127.0.0.1:0")
	if err == nil {
		err = n.Server.ServeLane(lane)
	}
	if err != nil {
		t.Fatal(err)
	}
	n.lane = lane
	n.serve(ln)
	Meet(t, n)
	return n
}

func (n *Node) serve(ln net.Listener) {
	var ctx context.Context
	ctx, n.cancel = context.WithCancel(context.Background())
	n.Addr, n.listener.Listener = ln.Addr().String(), ln
	go func() {
		defer close(n.served)
		n.err = n.Server.Serve(ctx, &n.listener)
	}()
	n.t.Cleanup(n.Stop)
}

// Drain does what SIGTERM does, and returns what Serve did.
func (n *Node) Drain() error {
	n.cancel()
	<-n.served
	return n.err
}

// Stop shuts the node down without waiting for matches or moving rooms.
func (n *Node) Stop() {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	_ = n.Server.Shutdown(ctx) // saves fail in tests that take NATS away
	_ = n.Drain()
}

// Kill is as near to the death of a process as a test can come: neither clients
// nor other nodes hear a goodbye, and the node's leases stay until they expire.
func (n *Node) Kill() {
	n.listener.hangUp()
	_ = n.lane.Close()
	n.Sever()
	n.Stop()
}

// Sever cuts the node off from NATS and from the other nodes, for good.
func (n *Node) Sever() {
	parts := clustered.Of(n.Node)
	parts.Broker.Conn().Close()
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	parts.Mesh.Close(ended)
}

// Connect logs a client in as user. The test's end closes it.
func (n *Node) Connect(user string, subscribe ...func(*client.Client)) *client.Client {
	n.t.Helper()
	c := client.New(client.Config{URL: n.Addr, Token: user})
	n.t.Cleanup(func() { c.Close() })
	for _, fn := range subscribe {
		fn(c)
	}
	ctx, cancel := context.WithTimeout(n.t.Context(), Patience)
	defer cancel()
	if err := c.Connect(ctx); err != nil {
		n.t.Fatalf("logging in as %q: %v", user, err)
	}
	return c
}

// Meet waits until each of the nodes knows that all are ready.
func Meet(t testing.TB, nodes ...*Node) {
	t.Helper()
	for _, n := range nodes {
		for _, other := range nodes {
			Await(t, n.Name()+" knows "+other.Name(), func() bool {
				return slices.ContainsFunc(n.Nodes(), func(i cluster.NodeInfo) bool { return i.Name == other.Name() && i.Ready })
			})
		}
	}
}

// Await waits until done reports true.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
