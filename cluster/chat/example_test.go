package chat_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net"
	"os"
	"strings"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/cluster/chat"
	pb "github.com/evenstep/evenstep/internal/testpb"
)

func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "chat")
	defer os.RemoveAll(dir)
	srv := evenstep.NewServer(evenstep.Config{Auth: evenstep.Guests(), Logger: slog.New(slog.DiscardHandler)})
	node, err := cluster.Join(ctx, srv, cluster.Config{NATS: cluster.NATS{Dir: dir}})
	if err != nil {
		log.Fatal(err)
	}

	talk := chat.Define(node, "talk", chat.Config[pb.Note]{
		Filter: func(_ context.Context, _ *evenstep.Session, _ string, line *pb.Note) error {
			line.Text = strings.ReplaceAll(line.Text, "darn", "****")
			return nil
		},
	})
	evenstep.Handle(srv, func(ctx context.Context, s *evenstep.Session, req *pb.DoReq) (*pb.DoRsp, error) {
		if err := talk.Join(ctx, s, "world"); err != nil {
			return nil, err
		}
		return &pb.DoRsp{}, talk.Say(ctx, s, "world", &pb.Note{Text: req.Text})
	})

	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go func() { _ = srv.Serve(ctx, ln) }()
	defer func() { _ = srv.Shutdown(ctx) }()

	c, heard := client.New(client.Config{URL: ln.Addr().String()}), make(chan string, 1)
	defer c.Close()
	client.On(c, func(line *pb.Note, _ *client.Seat) { heard <- line.Text })
	if err := c.Connect(ctx); err != nil {
		log.Fatal(err)
	}
	if _, err := client.Call(ctx, c, &pb.DoReq{Text: "that darn dragon"}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(<-heard)
	// Output: that **** dragon
}
