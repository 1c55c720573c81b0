package matchmaking_test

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
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/cluster/matchmaking"
	pb "github.com/evenstep/evenstep/internal/testpb"
)

// A player who finds nobody gets a table alone, where the game would add a bot.
func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "matchmaking")
	defer os.RemoveAll(dir)
	srv := evenstep.NewServer(evenstep.Config{Logger: slog.New(slog.DiscardHandler)})
	node, err := cluster.Join(ctx, srv, cluster.Config{NATS: cluster.NATS{Dir: dir}})
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = srv.Shutdown(ctx) }()

	tables := evenstep.DefineRoom(srv, "table", evenstep.RoomConfig[struct{}]{ServerOnly: true})
	quick := matchmaking.Define(node, "quick", matchmaking.Config{
		ShortAfter: 100 * time.Millisecond,
		Start: func(ctx context.Context, m matchmaking.Match) error {
			table, err := tables.Create(ctx, evenstep.RoomOptions{Private: true})
			if err != nil {
				return err
			}
			for _, user := range m.Roster() {
				if s, err := srv.Find(ctx, user); err == nil {
					_, _ = s.Join(ctx, evenstep.JoinOptions{RoomID: table.ID}) // else the place stays vacant
				}
			}
			return nil
		},
		OnEnd: func(s *evenstep.Session, r matchmaking.Result) {
			_ = s.Send(&pb.Note{Text: fmt.Sprint("matched: ", r.Reason == nil)})
		},
	})
	evenstep.Handle(srv, func(ctx context.Context, s *evenstep.Session, _ *pb.DoReq) (*pb.DoRsp, error) {
		_, err := quick.Enter(ctx, s, matchmaking.Ticket{Rating: 1500})
		return nil, err
	})
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Panic(err)
	}
	go func() { _ = srv.Serve(ctx, ln) }()

	c, told := client.New(client.Config{URL: ln.Addr().String()}), make(chan string, 1)
	defer c.Close()
	client.On(c, func(note *pb.Note, _ *client.Seat) { told <- note.Text })
	if err := c.Connect(ctx); err != nil {
		log.Panic(err)
	}
	if _, err := client.Call(ctx, c, &pb.DoReq{}); err != nil {
		log.Panic(err)
	}
	fmt.Println(<-told, len(c.Seats()))
	// Output: matched: true 1
}
