package cluster_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/cluster"
)

// A cluster of one, on the NATS server that it embeds. With NATS.URL, the room
// would open on the least loaded node of a fleet.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "cluster")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	srv := evenstep.NewServer(evenstep.Config{Logger: slog.New(slog.DiscardHandler)})
	node, err := cluster.Join(ctx, srv, cluster.Config{Name: "laptop", NATS: cluster.NATS{Dir: dir}})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = srv.Shutdown(ctx) }()

	plazas := evenstep.DefineRoom(srv, "plaza", evenstep.RoomConfig[struct{}]{})
	for range 2 {
		_, err := plazas.Create(ctx, evenstep.RoomOptions{ID: "fountain", Permanent: true})
		fmt.Println(node.Name(), err)
	}
	// Output:
	// laptop <nil>
	// laptop evenstep.room_exists (0xF0020005)
}
