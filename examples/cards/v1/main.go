// V1 is the card game as first released, before the shop. It stands for the
// clients and servers that are still in the field, so it is never brought up
// to date, and shares only the rules with the current release.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"os/signal"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/wire"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:7470", "serve on this `address`")
	server := flag.String("play", "", "play one game on the server at this `address` instead")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop)
	run, addr := serve, *listen
	if *server != "" {
		run, addr = visit, *server
	}
	if err := run(ctx, addr); err != nil {
		log.Fatal(err)
	}
}

func serve(ctx context.Context, addr string) error {
	srv := evenstep.NewServer(evenstep.Config{})
	defineTables(srv)
	ln, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return err
	}
	fmt.Println("listening on", ln.Addr())
	return srv.Serve(ctx, ln)
}

func visit(ctx context.Context, addr string) error {
	c := client.New(client.Config{URL: addr})
	defer c.Close()
	err := c.Connect(ctx)
	if reason, ok := errors.AsType[*wire.Error](err); ok && reason.Is(wire.ErrUpdateRequired) {
		return fmt.Errorf("this version is too old; get the new one at %s", reason.Args["url"])
	} else if err != nil {
		return err
	}
	return play(ctx, c, os.Stdout)
}
