package client_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"strings"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	pb "github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

// A level describes a transfer. In a schema, it would have the class BULK.
type level struct{ pb.Note }

var levelType = wire.Type{ID: 0x09004003, Name: "level", Class: wire.Bulk}

func (*level) WireType() *wire.Type { return &levelType }

// The client asks for a level of which it has kept the start, and gets the rest.
func ExampleOnBulk() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	srv := evenstep.NewServer(evenstep.Config{})
	evenstep.Handle(srv, func(ctx context.Context, s *evenstep.Session, req *pb.DoReq) (*pb.DoRsp, error) {
		file := strings.NewReader("walls, doors and dragons")
		return nil, s.Transfer(ctx, &level{pb.Note{Text: req.Text}}, file, wire.TransferOptions{Size: file.Size()})
	})
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go func() { _ = srv.Serve(ctx, ln) }()

	c := client.New(client.Config{URL: ln.Addr().String()})
	defer c.Close()
	client.OnBulk(c, func(msg *level, in wire.Incoming) error {
		if err := in.Resume(strings.NewReader("walls, ")); err != nil {
			return err
		}
		rest, err := io.ReadAll(in)
		fmt.Printf("%s: %q, %d of %d\n", msg.Text, rest, in.Offset(), in.Size())
		return err
	})
	if err := c.Connect(ctx); err != nil {
		fmt.Println(err)
		return
	}
	_, err = client.Call(ctx, c, &pb.DoReq{Text: "cave"})
	fmt.Println(err)
	// Output:
	// cave: "doors and dragons", 24 of 24
	// <nil>
}
