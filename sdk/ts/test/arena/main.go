// Command arena hosts battles for the TypeScript client's tests, on the default
// limits and with Go clients as opponents. It serves the folder that it is
// given, prints its address as a line of JSON, and drains when its standard
// input ends.
package main

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/internal/sumgame"
)

// patience is how long a match waits for clients that load on a busy machine.
const patience = 2 * time.Minute

func main() {
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(folder string) error {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	mux := http.NewServeMux()
	srv := evenstep.NewServer(evenstep.Config{
		HTTP:   mux,
		Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})),
		Auth: evenstep.AuthFunc(func(_ context.Context, login evenstep.Login) (evenstep.Identity, error) {
			return evenstep.Identity{UserID: login.Token}, nil
		}),
	})
	ln, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	packets, err := new(net.ListenConfig).ListenPacket(ctx, "udp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	if err := srv.ServeLane(packets); err != nil {
		return err
	}

	newer := sumgame.Game
	newer.Version = "2, with a name of over sixteen bytes"
	recorded, err := hostRecorded(srv, mux, folder)
	if err != nil {
		return err
	}
	all := &matches{address: ln.Addr().String(), kinds: map[string]*battle.Kind{
		"sum":   battle.Host(srv, sumgame.Game, battle.Config{TickRate: 60, LoadTimeout: patience}),
		"live":  battle.Host(srv, sumgame.Game, battle.Config{Name: "live", TickRate: 60, Trust: battle.Live, LoadTimeout: patience}),
		"newer": battle.Host(srv, newer, battle.Config{Name: "newer"}),
		"fight": battle.Host(srv, fight.Game, battle.Config{}),

		"recorded": recorded,
		"updated":  hostUpdated(srv, mux),
	}}
	mux.Handle("POST /match", all)
	mux.HandleFunc("POST /abort/{user}", all.abort)
	mux.Handle("GET /metrics", srv.Admin())
	mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		// An isolated page gets a finer clock.
		w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
		w.Header().Set("Cross-Origin-Embedder-Policy", "require-corp")
		http.FileServer(http.Dir(folder)).ServeHTTP(w, r)
	})

	if err := json.NewEncoder(os.Stdout).Encode(map[string]string{"address": ln.Addr().String()}); err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // A failed read is an end too.
		stop()
	}()
	return srv.Serve(ctx, ln)
}
