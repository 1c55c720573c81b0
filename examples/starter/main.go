// The game's server. One port carries the page, WebSocket, TCP and UDP.
package main

import (
	"cmp"
	"context"
	"flag"
	"log"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/evenstep/evenstep"
)

//go:generate go run github.com/evenstep/evenstep/cmd/evenstep dev --once

func main() {
	addr := flag.String("listen", cmp.Or(os.Getenv("LISTEN"), "127.0.0.1:7470"), "the `address` to serve on")
	flag.Parse()

	page, err := newPage()
	if err != nil {
		log.Fatal(err)
	}
	srv := newServer(evenstep.Config{Auth: evenstep.Guests(), HTTP: page})

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // Ctrl-C drains; a second one kills
	if host, port, err := net.SplitHostPort(*addr); err == nil && port != "0" {
		log.Printf("open http://%s in two tabs", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	}
	if err := srv.ListenAndServe(ctx, *addr); err != nil {
		log.Fatal(err)
	}
}
