package client_test

import (
	"context"
	"fmt"
	"log"
	"net"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	pb "github.com/evenstep/evenstep/internal/testpb"
)

// The package pb is what "evenstep gen" makes of a game's schema.
func Example() {
	ctx := context.Background()
	addr, stop := startServer()
	defer stop()

	c := client.New(client.Config{URL: "ws://" + addr})
	defer c.Close()
	news := make(chan string, 1)
	client.On(c, func(note *pb.Note, _ *client.Seat) { news <- note.Text }) // before Connect, to miss nothing
	if err := c.Connect(ctx); err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(<-news)

	rsp, err := client.Call(ctx, c, &pb.EchoReq{Text: "hello"})
	fmt.Println(rsp.GetText(), err)
	// Output:
	// welcome
	// hello <nil>
}

func startServer() (addr string, stop func()) {
	srv := evenstep.NewServer(evenstep.Config{OnLogin: func(_ context.Context, s *evenstep.Session) {
		_ = s.Send(&pb.Note{Text: "welcome"})
	}})
	evenstep.Handle(srv, echo)
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	go func() { _ = srv.Serve(ctx, ln) }()
	return ln.Addr().String(), stop
}

func echo(_ context.Context, _ *evenstep.Session, req *pb.EchoReq) (*pb.EchoRsp, error) {
	return &pb.EchoRsp{Text: req.Text}, nil
}
