package verification_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/cluster/verification"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
)

// One process that is its own worker. A game would give queue.Store() to
// battle.Config.Replays.
func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "verification")
	defer os.RemoveAll(dir)
	srv := evenstep.NewServer(evenstep.Config{Auth: evenstep.Guests(), Logger: slog.New(slog.DiscardHandler)})
	node, err := cluster.Join(ctx, srv, cluster.Config{NATS: cluster.NATS{Dir: dir + "/nats"}})
	if err != nil {
		log.Fatal(err)
	}
	folder, err := replay.OpenFolder(dir+"/replays", replay.FolderConfig{})
	if err != nil {
		log.Fatal(err)
	}

	serving, stop := context.WithCancel(ctx)
	queue := verification.Define(node, folder, verification.Config{})
	queue.Work(replay.Worker{
		Simulation: func(context.Context, *replay.Header, []byte) (sim.Program, error) { return game, nil },
		OnVerdict: func(v replay.Verdict) {
			fmt.Println(v.ID, v.Status)
			stop()
		},
	})
	if err := replay.Save(ctx, queue.Store(), "final", []byte("this is not a replay")); err != nil {
		log.Fatal(err)
	}
	if err := srv.ListenAndServe(serving, "127.0.0.1:0"); err != nil {
		log.Fatal(err)
	}
	// Output: final damaged
}
