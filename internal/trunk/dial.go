package trunk

import (
	"context"
	"crypto/x509"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/wire"
)

// A dial is shared by all who want one node. It stays in Mesh.dials while its
// trunk lives or, having failed, for the back-off.
type dial struct {
	done  chan struct{}
	trunk *trunk // set before done is closed; nil if it failed
}

// Trunk implements fleet.Mesh. Its error is wire.ErrUnavailable itself, also
// when ctx ends; the log and the series say why.
func (m *Mesh) Trunk(ctx context.Context, to fleet.NodeID) (fleet.Trunk, error) {
	m.mu.Lock()
	if m.ctx.Err() != nil {
		m.mu.Unlock()
		return nil, wire.ErrUnavailable
	}
	d := m.dials[to]
	if d != nil && d.trunk != nil && !d.trunk.isBroken() {
		m.mu.Unlock()
		return d.trunk, nil
	}
	if d == nil || d.trunk != nil {
		d = m.beginDial(to)
	}
	m.mu.Unlock()

	select {
	case <-d.done:
		if d.trunk != nil {
			return d.trunk, nil
		}
	case <-ctx.Done():
	}
	return nil, wire.ErrUnavailable
}

// beginDial needs m.mu.
func (m *Mesh) beginDial(to fleet.NodeID) *dial {
	d := &dial{done: make(chan struct{})}
	m.dials[to] = d
	m.goroutines.Go(func() {
		err := m.connect(to, func(t *trunk) {
			t.accept()
			m.mu.Lock()
			d.trunk = t
			m.mu.Unlock()
			close(d.done)
			t.run()
		})
		if err != nil {
			m.backOff(to, d, err)
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.dials[to] == d {
			delete(m.dials, to)
		}
	})
	return d
}

func (m *Mesh) backOff(to fleet.NodeID, d *dial, err error) {
	if m.ctx.Err() == nil {
		why := reasonOf(err, reasonHandshake)
		m.series.failed.WithLabelValues("out", string(why)).Inc()
		m.log.Sample(slog.LevelWarn, "cannot open a trunk", "peer", to, "reason", string(why), "error", err)
	}
	close(d.done)
	select {
	case <-time.After(m.limits.backoff):
	case <-m.ctx.Done():
	}
}

// connect opens a trunk, and keeps its connection until use returns.
func (m *Mesh) connect(to fleet.NodeID, use func(*trunk)) error {
	opening, cancel := context.WithTimeout(m.ctx, m.limits.opening)
	defer cancel()
	node, err := m.lookup(opening, to)
	if err != nil {
		return err
	}
	raw, err := new(net.Dialer).DialContext(opening, "tcp", node.Addr)
	if err != nil {
		return reasonUnreachable.because("%w", err)
	}
	defer raw.Close()
	c := &conn{Conn: withRawCalls(raw)}

	var impostor atomic.Pointer[error] // gRPC keeps only the text of an error
	client, err := newClient(c, credentials.NewTLS(m.tlsConfig(func(cert *x509.Certificate) error {
		err := checkKey(cert, to, node.Key)
		if err != nil {
			impostor.Store(&err)
		}
		return err
	})))
	if err != nil {
		return err
	}
	defer client.Close()

	life, end := context.WithCancel(context.Background())
	defer end()
	keep := context.AfterFunc(opening, end)
	stream, err := client.NewStream(life, &streamDesc, "/"+serviceName+"/"+streamDesc.StreamName)
	if err == nil {
		err = greet(stream)
	}
	switch {
	case impostor.Load() != nil:
		return *impostor.Load()
	case !keep():
		return reasonUnreachable.because("%s did not answer within %v", node.Addr, m.limits.opening)
	case err != nil:
		return err
	}
	t := m.add(to, c, stream)
	if t == nil {
		return reasonClosed
	}
	use(t)
	return nil
}

// newClient returns a client that has c and no other connection, since a trunk
// breaks for good.
func newClient(c net.Conn, creds credentials.TransportCredentials) (*grpc.ClientConn, error) {
	var used atomic.Bool
	return grpc.NewClient("passthrough:///trunk",
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			if used.Swap(true) {
				return nil, net.ErrClosed
			}
			return c, nil
		}),
		grpc.WithTransportCredentials(creds),
		grpc.WithNoProxy(),
		grpc.WithDisableRetry(),
		grpc.WithIdleTimeout(0),
		grpc.WithStaticStreamWindowSize(window),
		grpc.WithStaticConnWindowSize(window),
		grpc.WithReadBufferSize(socketBuffer),
		grpc.WithWriteBufferSize(socketBuffer),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(rawCodec{}), grpc.MaxCallRecvMsgSize(maxMessage), grpc.MaxRetryRPCBufferSize(0)),
	)
}
