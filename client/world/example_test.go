package world_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/client/world"
	pb "github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/sim/grid"
	server "github.com/evenstep/evenstep/world"
)

// serveMeadow runs a world with one sheep on a free port.
func serveMeadow() (addr string, stop func()) {
	type Meadow struct{ server.World[*pb.TableView] }
	cells, _ := grid.New(32, 32)
	srv := evenstep.NewServer(evenstep.Config{})
	server.Define(srv, "meadow", server.Config[Meadow, *pb.TableView]{Map: &cells, Open: func(m *Meadow) error {
		_, err := m.Spawn(server.Point{X: 20, Y: 16}, &pb.TableView{Banner: "a sheep"})
		return err
	}})
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- srv.Serve(ctx, ln) }()
	return ln.Addr().String(), func() {
		cancel()
		if err := <-served; err != nil {
			log.Fatal(err)
		}
	}
}

// A player joins a world and walks towards the first thing that it sees. The
// package pb is what "evenstep gen" makes of a game's schema.
func Example() {
	addr, stop := serveMeadow()
	defer stop()

	c := client.New(client.Config{URL: addr})
	defer c.Close()
	sighted := make(chan *world.Entity[*pb.TableView], 1)
	meadow := world.Watch(c, world.Options[*pb.TableView]{
		OnEnter: func(e *world.Entity[*pb.TableView]) {
			if e.State().Banner != "" {
				sighted <- e
			}
		},
	})
	ctx := context.Background()
	if err := c.Connect(ctx); err != nil {
		log.Fatal(err)
	}
	if _, err := c.Join(ctx, client.JoinOptions{Kind: "meadow"}); err != nil {
		log.Fatal(err)
	}

	e := <-sighted
	at := e.Pose(time.Now()).Point
	fmt.Println(e.State().Banner, "is at", at.X, at.Y)
	fmt.Println("there:", meadow.WalkTo(at))
	fmt.Println("off the map:", meadow.WalkTo(world.Point{X: -1}))
	// Output:
	// a sheep is at 20 16
	// there: <nil>
	// off the map: world: there is no way there
}
