package kcp_test

import (
	"context"
	"fmt"
	"log"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/transport/kcp"
	"github.com/evenstep/evenstep/wire"
)

func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	ln, err := kcp.Listen("127.0.0.1:0", kcp.Config{})
	if err != nil {
		log.Fatal(err)
	}
	srv := evenstep.NewServer(evenstep.Config{})
	go func() { _ = srv.Serve(ctx, ln) }()

	c := client.New(client.Config{
		URL:     "kcp://" + ln.Addr().String(),
		Dialers: map[string]wire.Dialer{"kcp": kcp.Dial, "kcps": kcp.Dial},
	})
	defer c.Close()
	if err := c.Connect(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(c.State())
	// Output: connected
}
