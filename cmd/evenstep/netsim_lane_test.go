package main

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/ingress"
)

func TestAClientsLanePassesThroughTheProxy(t *testing.T) {
	ln, packets, err := ingress.Listen(t.Context(), "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r := newProxyRig(t, func(c *proxyConfig) { c.to = ln.Addr().String() })
	srv := evenstep.NewServer(evenstep.Config{Logger: slog.New(slog.DiscardHandler)})
	r.must(srv.ServeLane(packets))
	served := make(chan error, 1)
	go func() { served <- srv.Serve(t.Context(), ln) }()
	t.Cleanup(func() { r.must(<-served) })

	c := client.New(client.Config{URL: r.tcp.Addr().String()})
	defer c.Close()
	r.must(c.Connect(t.Context()))
	for start := time.Now(); !c.Quality().Lane; time.Sleep(time.Millisecond) {
		if time.Since(start) > proxyPatience {
			t.Fatal("the lane did not come up")
		}
	}
	if report := r.report(); strings.Contains(report, " 0 of 0 datagrams") {
		t.Errorf("the lane is up, but the proxy saw none of it: %s", report)
	}
}
