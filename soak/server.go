package main

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/examples/demo"
	"github.com/evenstep/evenstep/internal/ingress"
	"github.com/evenstep/evenstep/internal/localfleet"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/soak/internal/pb"
	"github.com/evenstep/evenstep/transport/kcp"
	"github.com/evenstep/evenstep/transport/quic"
)

const (
	anyPort = "127.0.0.1:0"
	maxWork = 100 * time.Millisecond
	// goneAfter is how long a bot whose goodbye was lost keeps its session and
	// seats. It is short so that the baseline is soon in sight.
	goneAfter = 45 * time.Second
)

// doors are what the server's first line says.
type doors struct {
	Game, QUIC, KCP, Admin string
	Certificate            []byte
}

// serve is `evenstep demo` with QUIC, KCP and the soak's own messages.
func serve(dir string, sabotaged bool) error {
	ctx := localfleet.Tether(context.Background())
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	replays, err := replay.OpenFolder(filepath.Join(dir, "replays"), replay.FolderConfig{MaxBytes: 8 << 20, Logger: log})
	if err != nil {
		return err
	}
	game := demo.New(demo.Config{Land: demo.Vale(), Replays: replays, Wallets: demo.WalletFolder(filepath.Join(dir, "wallets")), SeatHold: goneAfter})
	_ = game.SetModule(nil) // no browser comes
	var numbers numbering
	config := evenstep.Config{
		HTTP: game.Handler(), Logger: log, ResumeWindow: goneAfter, OnLogin: numbers.begin, OnEnd: numbers.end,
		Limits: evenstep.Limits{ConnectionsPerAddress: 20_000}, // all bots share an address
	}
	if sabotaged {
		sabotageConfig(&config)
	}
	srv := evenstep.NewServer(config)
	node, err := cluster.Join(ctx, srv, cluster.Config{Listen: anyPort, NATS: cluster.NATS{Dir: filepath.Join(dir, "nats")}})
	if err != nil {
		return err
	}
	game.Host(srv)
	game.HostServices(node)
	numbers.host(ctx, srv)
	evenstep.Handle(srv, work)
	if sabotaged {
		sabotageServer(srv)
	}
	return listen(ctx, srv)
}

func listen(ctx context.Context, srv *evenstep.Server) error {
	cert, _, err := quic.DevCertificate()
	if err != nil {
		return err
	}
	front, lane, frontErr := ingress.Listen(ctx, anyPort)
	overQUIC, quicErr := quic.Listen(anyPort, quic.Config{TLS: &tls.Config{Certificates: []tls.Certificate{cert}}})
	overKCP, kcpErr := kcp.Listen(anyPort, kcp.Config{})
	admin, adminErr := net.Listen("tcp", anyPort)
	if err := errors.Join(frontErr, quicErr, kcpErr, adminErr); err != nil {
		return err
	}
	if err := srv.ServeLane(lane); err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/", srv.Admin())
	mux.Handle("/goroutines", pprof.Handler("goroutine"))
	mux.Handle("/heap", pprof.Handler("heap"))
	mux.HandleFunc("/collect", func(http.ResponseWriter, *http.Request) {
		runtime.GC()
		runtime.GC() // a sync.Pool outlasts one
	})
	go func() { _ = http.Serve(admin, mux) }() // a failure shows in the next scrape

	listeners := []net.Listener{front, overQUIC, overKCP}
	served := make(chan error, len(listeners))
	for _, ln := range listeners {
		go func() { served <- srv.Serve(ctx, ln) }()
	}
	err = json.NewEncoder(os.Stdout).Encode(doors{
		front.Addr().String(), overQUIC.Addr().String(), overKCP.Addr().String(), admin.Addr().String(), cert.Leaf.Raw,
	})
	return errors.Join(err, <-served, <-served, <-served)
}

// work spins in short slices, so that time spent waiting for a core is not counted.
func work(_ context.Context, _ *evenstep.Session, req *pb.WorkReq) (*pb.WorkRsp, error) {
	const slice = 50 * time.Microsecond
	for range min(time.Duration(req.Microseconds)*time.Microsecond, maxWork) / slice {
		for start := time.Now(); time.Since(start) < slice; {
		}
	}
	return nil, nil
}
