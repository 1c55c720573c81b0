package transport_test

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"log/slog"
	"net"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/transport/kcp"
	"github.com/evenstep/evenstep/transport/quic"
	"github.com/evenstep/evenstep/wire"
)

var (
	overUDP = []string{"kcp", "kcps", "quic", "https"}
	schemes = append([]string{"tcp", "tls", "ws", "wss"}, overUDP...)
)

// patience only turns a hang into a failure. Nothing is timed.
const patience = time.Minute

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func next[T any](t *testing.T, ch <-chan T) T {
	t.Helper()
	select {
	case v := <-ch:
		return v
	case <-time.After(patience):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatal("it never happened that " + what)
		}
	}
}

func each(t *testing.T, schemes []string, test func(t *testing.T, scheme string)) {
	for _, scheme := range schemes {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			test(t, scheme)
		})
	}
}

var serverTLS, clientTLS = func() (server, client *tls.Config) {
	cert, _, err := quic.DevCertificate()
	roots := must(x509.NewCertPool(), err)
	roots.AddCert(cert.Leaf)
	return &tls.Config{Certificates: []tls.Certificate{cert}}, &tls.Config{RootCAs: roots}
}()

// A Note in each of the other classes.
type (
	aim    struct{ testpb.Note }
	ready  struct{ testpb.Note }
	notice struct{ testpb.Note }
	file   struct{ testpb.Note }
)

var (
	aimType    = wire.Type{ID: 0x09100003, Name: "Aim", Class: wire.Realtime}
	readyType  = wire.Type{ID: 0x09110003, Name: "Ready", Class: wire.Soft}
	noticeType = wire.Type{ID: 0x09120003, Name: "Notice", Class: wire.Notice}
	fileType   = wire.Type{ID: 0x09130003, Name: "File", Class: wire.Bulk}
)

func (*aim) WireType() *wire.Type    { return &aimType }
func (*ready) WireType() *wire.Type  { return &readyType }
func (*notice) WireType() *wire.Type { return &noticeType }
func (*file) WireType() *wire.Type   { return &fileType }

func sendBack[T any, P wire.Pointer[T]](srv *evenstep.Server) {
	evenstep.HandleNotify(srv, func(_ context.Context, s *evenstep.Session, msg P) error { return s.Send(msg) })
}

// noise does not compress to under half its size.
func noise(size int) string {
	var b strings.Builder
	for b.Len() < size {
		b.WriteString(rand.Text())
	}
	return b.String()[:size]
}

type table struct{}

var welcome = noise(200_000)

// A server listens on every transport, and sends each notify back.
type server struct {
	*evenstep.Server
	t          *testing.T
	tcp        net.Listener
	kcp, quic  *path
	lane       *path
	stop       func() error
	echoesSeen atomic.Int64
}

type serverOptions struct {
	host     string  // 127.0.0.1 by default
	replaces *server // whose UDP ports it takes
	limits   evenstep.Limits
}

func startServer(t *testing.T, o serverOptions) *server {
	if o.host == "" {
		o.host = "127.0.0.1"
	}
	anyPort := net.JoinHostPort(o.host, "0")
	kcpAddr, quicAddr := anyPort, anyPort
	if o.replaces != nil {
		kcpAddr, quicAddr = o.replaces.kcp.LocalAddr().String(), o.replaces.quic.LocalAddr().String()
	}
	o.limits.Rate, o.limits.RealtimeRate = wire.Rate{PerSecond: 1e6}, wire.Rate{PerSecond: 1e6}
	s := &server{t: t, kcp: listenPath(kcpAddr), quic: listenPath(quicAddr), lane: listenPath(anyPort), tcp: must(net.Listen("tcp", anyPort))}
	s.Server = evenstep.NewServer(evenstep.Config{
		TLS: serverTLS, AllowPlaintext: true, Limits: o.limits, Logger: slog.New(slog.DiscardHandler),
		// So that no scenario passes by waiting for a timeout.
		HeartbeatInterval: time.Hour, LoginTimeout: time.Hour,
		// Sizes in a scenario are sizes on the wire.
		Compression: []string{"none"},
	})
	evenstep.Handle(s.Server, func(_ context.Context, _ *evenstep.Session, req *testpb.EchoReq) (*testpb.EchoRsp, error) {
		s.echoesSeen.Add(1)
		return &testpb.EchoRsp{Text: req.Text}, nil
	})
	sendBack[testpb.Note](s.Server)
	sendBack[aim](s.Server)
	sendBack[ready](s.Server)
	sendBack[notice](s.Server)
	evenstep.HandleBulk(s.Server, func(ctx context.Context, session *evenstep.Session, msg *file, in wire.Incoming) error {
		return session.Transfer(ctx, msg, in, wire.TransferOptions{})
	})
	kind := evenstep.DefineRoom(s.Server, "table", evenstep.RoomConfig[table]{
		Join: func(_ *table, m *evenstep.Member) error { return m.Publish(&testpb.TableView{Banner: welcome}) },
	})
	evenstep.On(kind, func(_ *table, m *evenstep.Member, note *testpb.Note) error { return m.Room().Broadcast(note) })

	must(0, s.ServeLane(s.lane))
	ctx, cancel := context.WithCancel(context.Background())
	listeners := []net.Listener{s.tcp, must(kcp.NewListener(s.kcp, kcp.Config{})), must(quic.NewListener(s.quic, quic.Config{TLS: serverTLS}))}
	errs := make([]error, len(listeners))
	var serving sync.WaitGroup
	for i, ln := range listeners {
		serving.Go(func() { errs[i] = s.Serve(ctx, ln) })
	}
	s.stop = func() error {
		cancel()
		serving.Wait()
		return errors.Join(errs...)
	}
	t.Cleanup(func() {
		// Or the drain would say goodbye to the connections that were cut.
		s.kcp.Close()
		s.quic.Close()
		_ = s.stop()
	})
	return s
}

// pathOf returns the server's socket for a scheme of overUDP.
func (s *server) pathOf(scheme string) *path {
	if strings.HasPrefix(scheme, "kcp") {
		return s.kcp
	}
	return s.quic
}

func (s *server) url(scheme string) string {
	switch scheme {
	case "tcp", "tls", "ws", "wss":
		return scheme + "://" + s.tcp.Addr().String()
	}
	return scheme + "://" + s.pathOf(scheme).LocalAddr().String()
}

// A player is a client whose sockets the test can reach.
type player struct {
	*client.Client
	t       *testing.T
	config  client.Config
	local   string // the address of its UDP control sockets
	notes   chan *testpb.Note
	reasons chan error // why connections ended
	resyncs atomic.Int64

	mu     sync.Mutex
	socket interface {
		Close() error
		LocalAddr() net.Addr
	}
	refusals int // of the next dials
}

func (s *server) newPlayer(scheme string, fallbacks ...string) *player {
	host, _, _ := net.SplitHostPort(s.tcp.Addr().String())
	p := &player{t: s.t, local: net.JoinHostPort(host, "0"), notes: make(chan *testpb.Note, 10_000), reasons: make(chan error, 1000)}
	p.config = client.Config{
		URL: s.url(scheme), TLS: clientTLS, Dial: p.dial, Dialers: dialers(p.listenPacket),
		OnResync: func() { p.resyncs.Add(1) },
		OnState: func(_ client.State, reason error) {
			if reason != nil {
				p.reasons <- reason
			}
		},
	}
	for _, scheme := range fallbacks {
		p.config.Fallbacks = append(p.config.Fallbacks, s.url(scheme))
	}
	return p
}

func dialers(listen func() (net.PacketConn, error)) map[string]wire.Dialer {
	k, q := kcp.Dialer{ListenPacket: listen}.Dial, quic.Dialer{ListenPacket: listen}.Dial
	return map[string]wire.Dialer{"kcp": k, "kcps": k, "quic": q, "https": q}
}

// dialRaw opens a connection on which the test speaks frames itself.
func (s *server) dialRaw(ctx context.Context, scheme string) (net.Conn, error) {
	listen := func() (net.PacketConn, error) { return net.ListenPacket("udp", "127.0.0.1:0") }
	return dialers(listen)[scheme](ctx, must(url.Parse(s.url(scheme))), clientTLS)
}

func (s *server) connect(scheme string, fallbacks ...string) *player {
	s.t.Helper()
	return s.newPlayer(scheme, fallbacks...).connect()
}

func (p *player) connect() *player {
	p.t.Helper()
	p.Client = client.New(p.config)
	p.t.Cleanup(p.Close)
	client.On(p.Client, func(note *testpb.Note, _ *client.Seat) { p.notes <- note })
	if err := p.Connect(p.context()); err != nil {
		p.t.Fatal(err)
	}
	return p
}

func (p *player) context() context.Context {
	ctx, cancel := context.WithTimeout(p.t.Context(), patience)
	p.t.Cleanup(cancel)
	return ctx
}

var errBlocked = errors.New("the test blocks this dial")

func (p *player) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	if network == "udp" { // the lane
		return new(net.Dialer).DialContext(ctx, network, addr)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.refusals > 0 {
		p.refusals--
		return nil, errBlocked
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err == nil {
		p.socket = conn
	}
	return conn, err
}

func (p *player) listenPacket() (net.PacketConn, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.refusals > 0 {
		p.refusals--
		return nil, errBlocked
	}
	socket, err := net.ListenPacket("udp", p.local)
	if err == nil {
		p.socket = socket
	}
	return socket, err
}

// cut takes the socket from under the connection, which cannot say goodbye, and
// fails that many of the dials that follow.
func (p *player) cut(refusals int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refusals = refusals
	p.socket.Close()
}

func (p *player) echo(text string) {
	p.t.Helper()
	if rsp, err := client.Call(p.context(), p.Client, &testpb.EchoReq{Text: text}); err != nil || rsp.Text != text {
		p.t.Fatalf("an echo of %d bytes gave %d: %v", len(text), len(rsp.GetText()), err)
	}
}

func (p *player) join() *client.Seat {
	p.t.Helper()
	seat, err := p.Join(p.context(), client.JoinOptions{Kind: "table"})
	if err != nil {
		p.t.Fatal(err)
	}
	if view := client.View[testpb.TableView](seat); view.GetBanner() != welcome {
		p.t.Fatalf("the view has %d bytes", len(view.GetBanner()))
	}
	return seat
}

func (p *player) expectNote(number uint64) {
	p.t.Helper()
	if note := next(p.t, p.notes); note.Number != number {
		p.t.Fatalf("got note %d, want %d", note.Number, number)
	}
}
