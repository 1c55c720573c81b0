package evenstep_test

import (
	"context"
	"fmt"
	"log"
	"net"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	pb "github.com/evenstep/evenstep/internal/testpb"
)

// serve runs srv on a free port and returns a guest who is logged in to it.
func serve(srv *evenstep.Server) (guest *client.Client, stop func()) {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- srv.Serve(ctx, ln) }()
	guest = client.New(client.Config{URL: ln.Addr().String()})
	if err := guest.Connect(ctx); err != nil {
		log.Fatal(err)
	}
	return guest, func() {
		guest.Close()
		cancel()
		if err := <-served; err != nil {
			log.Fatal(err)
		}
	}
}

// A server for guests that answers one request. The package pb is what
// "evenstep gen" makes of a game's schema.
func Example() {
	srv := evenstep.NewServer(evenstep.Config{Auth: evenstep.Guests()})
	evenstep.Handle(srv, func(_ context.Context, _ *evenstep.Session, req *pb.EchoReq) (*pb.EchoRsp, error) {
		return &pb.EchoRsp{Text: "you said " + req.Text}, nil
	})

	guest, stop := serve(srv)
	defer stop()
	rsp, err := client.Call(context.Background(), guest, &pb.EchoReq{Text: "hello"})
	fmt.Println(rsp.GetText(), err)
	// Output: you said hello <nil>
}

func ExampleDefineRoom() {
	type Plaza struct{ said uint64 }

	srv := evenstep.NewServer(evenstep.Config{})
	plaza := evenstep.DefineRoom(srv, "plaza", evenstep.RoomConfig[Plaza]{TickRate: 20})
	evenstep.On(plaza, func(p *Plaza, from *evenstep.Member, note *pb.Note) error {
		p.said++ // on the room's loop, so without a lock
		return from.Room().Broadcast(&pb.Note{Number: p.said, Text: note.Text})
	})

	guest, stop := serve(srv)
	defer stop()
	heard := make(chan *pb.Note)
	client.On(guest, func(note *pb.Note, _ *client.Seat) { heard <- note })
	seat, err := guest.Join(context.Background(), client.JoinOptions{Kind: "plaza"})
	if err == nil {
		err = seat.Send(&pb.Note{Text: "hello, plaza"})
	}
	if err != nil {
		fmt.Println(err)
		return
	}
	note := <-heard
	fmt.Println(note.Number, note.Text)
	// Output: 1 hello, plaza
}

func ExampleDefineData() {
	type Wallet struct{ Gold int }

	srv := evenstep.NewServer(evenstep.Config{})
	wallet := evenstep.DefineData(srv,
		func(context.Context, *evenstep.Session) (*Wallet, error) { return &Wallet{Gold: 100}, nil },
		func(_ context.Context, _ *evenstep.Session, w *Wallet) error {
			fmt.Println("saving", w.Gold, "gold")
			return nil
		})
	evenstep.Handle(srv, func(_ context.Context, s *evenstep.Session, _ *pb.BuyReq) (*pb.BuyRsp, error) {
		wallet.Of(s).Gold -= 30
		return &pb.BuyRsp{}, nil
	})

	guest, stop := serve(srv)
	defer stop()
	if _, err := client.Call(context.Background(), guest, &pb.BuyReq{}); err != nil {
		fmt.Println(err)
	}
	// Output: saving 70 gold
}
