package trunk

import (
	"context"
	"crypto/x509"
	"log/slog"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"

	"github.com/evenstep/evenstep/internal/fleet"
)

func (m *Mesh) newServer() *grpc.Server {
	server := grpc.NewServer(
		grpc.Creds(gate{credentials.NewTLS(nil), m}),
		grpc.ForceServerCodecV2(rawCodec{}),
		grpc.MaxRecvMsgSize(maxMessage),
		grpc.MaxConcurrentStreams(1),
		grpc.StaticStreamWindowSize(window),
		grpc.StaticConnWindowSize(window),
		grpc.ReadBufferSize(socketBuffer),
		grpc.WriteBufferSize(socketBuffer),
		grpc.WaitForHandlers(true),
	)
	desc := streamDesc
	desc.Handler = m.serve
	server.RegisterService(&grpc.ServiceDesc{ServiceName: serviceName, Streams: []grpc.StreamDesc{desc}}, nil)
	return server
}

// A gate settles who a peer is within the TLS handshake, so that gRPC reads
// nothing from a stranger.
type gate struct {
	credentials.TransportCredentials
	mesh *Mesh
}

// A visitor is a connection that has proved its node.
type visitor struct {
	credentials.AuthInfo
	id   fleet.NodeID
	conn *conn
	// keep lifts the time limit on opening, and reports whether it was in time.
	keep func() bool
}

func (g gate) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	m := g.mesh
	defer m.handshakes.Add(-1)
	if m.handshakes.Add(1) > m.limits.handshakes {
		return nil, nil, m.refuse(raw, reasonBusy.because("%d handshakes are under way", m.limits.handshakes))
	}
	ctx, cancel := context.WithTimeout(m.ctx, m.limits.opening)
	stop := context.AfterFunc(ctx, func() { raw.Close() })
	v := &visitor{conn: &conn{Conn: withRawCalls(raw)}, keep: func() bool {
		defer cancel()
		return stop()
	}}
	secured, info, err := credentials.NewTLS(m.tlsConfig(func(cert *x509.Certificate) error {
		v.id = claim(cert)
		node, err := m.lookup(ctx, v.id)
		if err != nil {
			return err
		}
		return checkKey(cert, v.id, node.Key)
	})).ServerHandshake(v.conn)
	if err != nil {
		cancel()
		return nil, nil, m.refuse(raw, err)
	}
	v.AuthInfo = info
	return secured, v, nil
}

func (m *Mesh) refuse(from net.Conn, err error) error {
	if m.ctx.Err() == nil {
		why := reasonOf(err, reasonHandshake)
		m.series.failed.WithLabelValues("in", string(why)).Inc()
		m.log.Sample(slog.LevelWarn, "refused a trunk", "from", from.RemoteAddr().String(), "reason", string(why), "error", err)
	}
	return err
}

// serve runs a trunk that a peer opened.
func (m *Mesh) serve(_ any, stream grpc.ServerStream) error {
	from, _ := peer.FromContext(stream.Context())
	v := from.AuthInfo.(*visitor)
	// Ours goes first, so that a peer of another version can say what is wrong.
	if err := greet(stream); err != nil {
		return m.refuse(v.conn, err)
	}
	if !v.keep() {
		return m.refuse(v.conn, context.DeadlineExceeded)
	}
	t := m.add(v.id, v.conn, stream)
	if t == nil {
		return v.conn.Close()
	}
	t.accept()
	t.run()
	return nil
}

// greet exchanges hellos.
func greet(s stream) error {
	message := hello(oldestVersion, newestVersion)
	// If this fails, receiving says why.
	_ = s.SendMsg(&message)
	if err := s.RecvMsg(&message); err != nil {
		return err
	}
	return checkHello(message)
}
