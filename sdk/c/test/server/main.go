// Command server is what the C library's tests talk to. It prints what they need
// as shell variables, then the hash of each fight that its Go client has played,
// and runs until it is interrupted. It needs fight.wasm in its working directory.
package main

import (
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/transport/kcp"
	"github.com/evenstep/evenstep/transport/quic"
	"github.com/evenstep/evenstep/wire"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

// listen finds a port that is free for both, so that the lane passes through a proxy.
func listen() (ln net.Listener, lane net.PacketConn, err error) {
	for range 20 {
		if ln, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			break
		}
		if lane, err = net.ListenPacket("udp", ln.Addr().String()); err == nil {
			break
		}
		ln.Close()
	}
	return ln, lane, err
}

func run(ctx context.Context) error {
	module, moduleErr := os.ReadFile("fight.wasm")
	certificate, _, certificateErr := quic.DevCertificate("localhost", "127.0.0.1")
	key, keyErr := ecdh.X25519().GenerateKey(rand.Reader)
	secure := &tls.Config{Certificates: []tls.Certificate{certificate}}
	ln, lane, tcpErr := listen()
	overKCP, kcpErr := kcp.Listen("127.0.0.1:0", kcp.Config{})
	overQUIC, quicErr := quic.Listen("127.0.0.1:0", quic.Config{TLS: secure})
	if err := errors.Join(moduleErr, certificateErr, keyErr, tcpErr, kcpErr, quicErr); err != nil {
		return err
	}
	named := evenstep.AuthFunc(func(_ context.Context, login evenstep.Login) (evenstep.Identity, error) {
		if login.Token != "ann" {
			return evenstep.Identity{}, wire.ErrAuthFailed
		}
		return evenstep.Identity{UserID: login.Token}, nil
	})
	srv := evenstep.NewServer(evenstep.Config{
		Auth: evenstep.FirstOf(named, evenstep.Guests()), TLS: secure, AllowPlaintext: true, SealKeys: []*ecdh.PrivateKey{key},
		Versions: evenstep.Versions{Current: 7}, HeartbeatTimeout: time.Minute,
		Limits: evenstep.Limits{Rate: wire.Rate{PerSecond: 10_000}},
		Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})),
	})
	handleMessages(srv)
	if err := errors.Join(defineTown(srv, module), hostPeers(srv, ln.Addr().String()), srv.ServeLane(lane)); err != nil {
		return err
	}
	failed := make(chan error)
	for _, l := range []net.Listener{ln, overKCP, overQUIC} {
		go func() { failed <- srv.Serve(ctx, l) }()
	}
	if err := startRival(ctx, ln.Addr().String()); err != nil {
		return err
	}
	fmt.Printf("export TCP=%s KCP=%s QUIC=%s SERVER_KEY=%x ROOTS='%s'\n# ready\n", ln.Addr(), overKCP.Addr(), overQUIC.Addr(),
		key.PublicKey().Bytes(), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}))
	return <-failed
}
