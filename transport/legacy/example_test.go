package legacy_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"

	"github.com/evenstep/evenstep"
	pb "github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/transport/legacy"
)

func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	srv := evenstep.NewServer(evenstep.Config{})
	evenstep.Handle(srv, func(_ context.Context, _ *evenstep.Session, req *pb.DoReq) (*pb.DoRsp, error) {
		return &pb.DoRsp{Text: req.Text + "!"}, nil
	})
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		_ = legacy.Serve(ctx, srv, ln, legacy.Config{
			Routes: []legacy.Route{{Name: "Do", In: new(pb.DoReq), Out: new(pb.DoRsp)}},
		})
	}()

	// What a tutorial's client does.
	conn, err := net.Dial("tcp", ln.Addr().String())
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprint(conn, "\x07\x00\x00\x00Do jump")
	answer := make([]byte, 12)
	if _, err := io.ReadFull(conn, answer); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%q\n", answer)
	// Output: "\b\x00\x00\x00Do jump!"
}
