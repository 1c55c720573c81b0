// Package trunk joins the nodes of a cluster by authenticated gRPC streams,
// batched both ways. It implements fleet.Mesh, and knows nothing of what its
// records and calls mean.
package trunk

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/logsample"
	"github.com/evenstep/evenstep/internal/metrics"
	"github.com/evenstep/evenstep/internal/workers"
)

// Config is what a Mesh needs once its node is in the cluster.
type Config struct {
	Self fleet.NodeID
	// Lookup says where a node listens and which key it must prove. Anyone who
	// can connect makes it run. It must return when its context ends.
	Lookup  func(context.Context, fleet.NodeID) (fleet.Node, bool)
	Accept  fleet.Accept
	Logger  *slog.Logger
	Metrics *metrics.Set
	// Timeout is the silence that breaks a trunk; by default 10 s. Nodes need not
	// agree on it.
	Timeout time.Duration
}

// limits are fields so that tests can reach them.
type limits struct {
	queue      int           // bytes that wait on one trunk
	calls      int64         // that run at once, from all peers
	handshakes int64         // connections that have proved nothing yet
	opening    time.Duration // from a lookup or a new connection to the hello
	backoff    time.Duration // after a dial has failed
}

// A Mesh is one node's trunks. It is safe for concurrent use after Start.
type Mesh struct {
	listener net.Listener
	key      ed25519.PrivateKey
	limits   limits

	config Config
	log    *logsample.Logger
	series *series
	cert   tls.Certificate
	server *grpc.Server

	ctx        context.Context // ends when Close begins
	cancel     context.CancelFunc
	closeOnce  sync.Once
	goroutines sync.WaitGroup
	handshakes atomic.Int64

	workers workers.Pool
	running atomic.Int64  // calls
	idle    chan struct{} // running has reached 0 while closing

	mu     sync.Mutex
	dials  map[fleet.NodeID]*dial
	trunks map[*trunk]struct{}
}

var _ fleet.Mesh = (*Mesh)(nil)

// Listen binds addr and makes a fresh key. Peers wait until Start.
func Listen(addr string) (*Mesh, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, fmt.Errorf("making a key for trunks: %w", err)
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("listening for trunks: %w", err)
	}
	m := &Mesh{
		listener: listener, key: key,
		limits: limits{queue: 64 << 20, calls: 100_000, handshakes: 1024, opening: 2 * time.Second, backoff: 100 * time.Millisecond},
		idle:   make(chan struct{}, 1),
		dials:  make(map[fleet.NodeID]*dial),
		trunks: make(map[*trunk]struct{}),
	}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	return m, nil
}

// Addr returns the address that was bound.
func (m *Mesh) Addr() string { return m.listener.Addr().String() }

// Key returns the Ed25519 public key that this node proves.
func (m *Mesh) Key() []byte { return m.key.Public().(ed25519.PublicKey) }

// Start begins to accept trunks. Call it once, before Trunk.
func (m *Mesh) Start(config Config) {
	if config.Timeout <= 0 {
		config.Timeout = 10 * time.Second
	}
	if config.Metrics == nil {
		config.Metrics = metrics.New()
	}
	m.config = config
	m.log = logsample.New(cmp.Or(config.Logger, slog.Default()))
	m.series = metrics.Extend(config.Metrics, declare)
	m.cert = certificate(config.Self, m.key)
	m.server = m.newServer()
	m.goroutines.Go(func() {
		if err := m.server.Serve(m.listener); m.ctx.Err() == nil {
			m.log.Error("no longer accepting trunks", "error", err)
		}
	})
}

// Close lets what is queued reach the peers, for no longer than ctx and Timeout
// allow, then breaks every trunk. It waits for each End.Closed, and until ctx
// ends for calls that still run. It may be called twice, or without Start.
func (m *Mesh) Close(ctx context.Context) { m.closeOnce.Do(func() { m.close(ctx) }) }

func (m *Mesh) close(ctx context.Context) {
	m.mu.Lock()
	m.cancel()
	trunks := slices.Collect(maps.Keys(m.trunks))
	m.mu.Unlock()
	m.listener.Close()
	if m.server == nil {
		return
	}

	flushing, cancel := context.WithTimeout(ctx, m.config.Timeout)
	defer cancel()
	for _, t := range trunks {
		t.signal(frameLeaving)
	}
	for _, t := range trunks {
		select {
		case <-t.broken:
		case <-flushing.Done():
			t.fail(reasonUnflushed, flushing.Err())
		}
	}
	m.server.Stop()
	m.goroutines.Wait()

	m.workers.Close()
	for m.running.Load() > 0 {
		select {
		case <-m.idle:
		case <-ctx.Done():
			return
		}
	}
}

// add returns a trunk whose run the caller owes, or nil if the mesh is closing.
func (m *Mesh) add(peer fleet.NodeID, conn *conn, stream stream) *trunk {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ctx.Err() != nil {
		return nil
	}
	t := newTrunk(m, peer, conn, stream)
	m.trunks[t] = struct{}{}
	m.series.open.Inc()
	return t
}

func (m *Mesh) remove(t *trunk) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.trunks, t)
	m.series.open.Dec()
}
