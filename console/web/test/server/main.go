// Command server runs the sandbox with a console, for the tests in a browser. Its
// argument is a text that a player and a room get as their names, and the token is
// in the environment. It prints the console's address, then what that player hears.
package main

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/console"
	"github.com/evenstep/evenstep/console/internal/sandbox"
	"github.com/evenstep/evenstep/internal/sumgame"
	pb "github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/replay"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx, name, folder := context.Background(), os.Args[1], os.Args[2]
	srv := evenstep.NewServer(evenstep.Config{
		Auth: sandbox.Auth, Logger: slog.New(slog.DiscardHandler), HeartbeatInterval: 250 * time.Millisecond, HeartbeatTimeout: time.Minute,
	})
	game := sandbox.Host(srv, must(replay.OpenFolder(folder, replay.FolderConfig{})))
	admin := must(console.Open(srv, console.Config{Addr: "127.0.0.1:0", Token: os.Getenv("TOKEN"), Announce: sandbox.Announce}))
	ln := must(net.Listen("tcp", "127.0.0.1:0"))
	served := make(chan error)
	go func() { served <- srv.Serve(ctx, ln) }()

	connect := func(user string, prepare func(*client.Client)) *client.Client {
		c := client.New(client.Config{URL: ln.Addr().String(), Token: user})
		prepare(c)
		return must(c, c.Connect(ctx))
	}
	for i := range 55 {
		connect(fmt.Sprintf("player %02d", i), sandbox.Fight(ctx, sumgame.Game))
	}
	rogue := connect(name, sandbox.Fight(ctx, sumgame.Altered(3)))
	client.On(rogue, func(news *pb.News, _ *client.Seat) { fmt.Printf("heard %s\n", news.Padding) })
	must(game.Meadows.Create(ctx, evenstep.RoomOptions{ID: name, Permanent: true}))
	seat := must(rogue.Join(ctx, client.JoinOptions{RoomID: name}))
	must(game.Duel(ctx, "player 00", name))
	fmt.Println(admin.Addr())
	go func() {
		for sandbox.Cheat(seat) == nil {
			time.Sleep(200 * time.Millisecond)
		}
	}()
	go func() {
		<-rogue.Done()
		fmt.Println("ended", rogue.Err())
	}()
	must(0, <-served)
}
