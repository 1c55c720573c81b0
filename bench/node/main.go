// Node is one process of a fleet that serves the benchmarks' game. A gateway
// prints its address for players, and the others that of their NATS.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/evenstep/evenstep/bench/internal/host"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/internal/broker"
	"github.com/evenstep/evenstep/internal/clustered"
)

var (
	role    = flag.String("role", "", "gateway, game or nats")
	natsAt  = flag.String("nats", "", "the address of NATS; without it a game node embeds one")
	store   = flag.String("store", "", "the folder of NATS's store")
	company = flag.Int("nodes", 1, "how many nodes must be ready before this one prints its address")
)

func main() {
	h := host.FromFlags()
	flag.Parse()
	slog.SetLogLoggerLevel(slog.LevelWarn)
	var err error
	switch *role {
	case "gateway":
		err = serveAs(cluster.Gateway, h)
	case "game":
		err = serveAs(cluster.Game, h)
	case "nats":
		err = serveNATS()
	default:
		err = fmt.Errorf("-role %q is not gateway, game or nats", *role)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func serveAs(role cluster.Role, h *host.Host) error {
	ctx, srv, addr := context.Background(), h.NewServer(), *natsAt
	nats := cluster.NATS{URL: "nats://" + addr}
	if addr == "" {
		nats = cluster.NATS{Dir: *store, Listen: "127.0.0.1:0"}
	}
	node, err := cluster.Join(ctx, srv, cluster.Config{Role: role, NATS: nats})
	if err != nil {
		return err
	}
	if addr == "" {
		addr = strings.TrimPrefix(clustered.Of(node).Broker.URL(), "nats://") // for the port that the system picked
	}
	h.Define(srv)
	if role == cluster.Game {
		go func() { log.Fatal(srv.ListenAndServe(ctx, "127.0.0.1:0")) }()
	} else if addr, err = host.Listen(srv); err != nil {
		return err
	}
	for ready(node) < *company { // the benchmark kills a process that takes too long
		time.Sleep(5 * time.Millisecond)
	}
	return h.Answer(addr)
}

func ready(node *cluster.Node) (count int) {
	for _, other := range node.Nodes() {
		if other.Ready {
			count++
		}
	}
	return count
}

// serveNATS returns when standard input ends.
func serveNATS() error {
	server, err := broker.Serve(broker.ServerConfig{Name: "bench", Dir: *store})
	if err != nil {
		return err
	}
	defer server.Close()
	fmt.Println(server.Addr())
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}
