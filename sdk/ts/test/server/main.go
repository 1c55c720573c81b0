// Command server is the real server that the TypeScript client's tests play
// on. It prints its address and certificate as a line of JSON, and drains when
// its standard input ends, so it cannot outlive a test.
package main

//go:generate go run ../../../../cmd/evenstep gen pb --ts-out ../gen --cs-out ../../../csharp/test/Gen/Fixture

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"log/slog"
	"net"
	"os"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/wire"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	certificate, pem, err := selfSigned()
	if err != nil {
		return err
	}
	srv := evenstep.NewServer(evenstep.Config{
		// The same key in every run keeps guests over a restart.
		Auth:           evenstep.Guests(bytes.Repeat([]byte("test"), 8)),
		TLS:            &tls.Config{Certificates: []tls.Certificate{certificate}},
		AllowPlaintext: true,
		SealKeys:       sealKeys(),
		Versions:       evenstep.Versions{Oldest: 2, UpdateURL: "https://game.test/get"},
		Origins:        []string{"*"},
		Limits:         evenstep.Limits{Rate: wire.Rate{PerSecond: 1e5, Burst: 1e5}, RealtimeRate: wire.Rate{PerSecond: 1e5, Burst: 1e5}},
		Logger:         slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})),
	})
	handleSession(srv)
	handleBodies(srv)
	handleClasses(srv)
	handleVersions(srv)
	defineTable(srv)
	if err := defineWorlds(srv); err != nil {
		return err
	}

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	ln, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	quicAddress, quicHash, err := serveDatagrams(ctx, srv)
	if err != nil {
		return err
	}
	if err := json.NewEncoder(os.Stdout).Encode(map[string]string{"address": ln.Addr().String(), "ca": pem, "quic": quicAddress, "quicHash": quicHash}); err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // A failed read is an end too.
		stop()
	}()
	return srv.Serve(ctx, ln)
}
