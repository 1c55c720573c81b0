package world_test

import (
	"context"
	"fmt"
	"log"
	"net"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	clientworld "github.com/evenstep/evenstep/client/world"
	pb "github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/world"
)

// A meadow with a sheep, and a player who walks up to it. The package pb is
// what "evenstep gen" makes of a game's schema.
func Example() {
	type Creature = world.Entity[*pb.TableView]
	type Meadow struct{ world.World[*pb.TableView] }

	cells, _ := grid.New(32, 32)
	met := make(chan string, 1)
	srv := evenstep.NewServer(evenstep.Config{})
	world.Define(srv, "meadow", world.Config[Meadow, *pb.TableView]{
		Map: &cells,
		Open: func(m *Meadow) error {
			_, err := m.Spawn(world.Point{X: 17, Y: 16}, &pb.TableView{Banner: "a sheep"})
			return err
		},
		Arrive: func(m *Meadow, player *Creature) {
			for e := range m.Near(player.Pose().Point, 0.1) {
				if e != player {
					met <- e.State().Banner
				}
			}
		},
	})

	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	lane, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	if err := srv.ServeLane(lane); err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- srv.Serve(ctx, ln) }()
	defer func() {
		stop()
		if err := <-served; err != nil {
			log.Fatal(err)
		}
	}()

	c := client.New(client.Config{URL: ln.Addr().String()})
	defer c.Close()
	var view *clientworld.World[*pb.TableView]
	view = clientworld.Watch(c, clientworld.Options[*pb.TableView]{
		OnWorld: func(*client.Seat) { _ = view.WalkTo(clientworld.Point{X: 17, Y: 16}) },
	})
	if err := c.Connect(ctx); err != nil {
		log.Fatal(err)
	}
	if _, err := c.Join(ctx, client.JoinOptions{Kind: "meadow"}); err != nil {
		log.Fatal(err)
	}
	fmt.Println("the player met", <-met)
	// Output: the player met a sheep
}
