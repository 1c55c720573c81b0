// Chat is a whole chat server. Its client is in the folder talk.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/examples/chat/pb"
	"github.com/evenstep/evenstep/wire"
)

type chat struct{} // a room's state; its handlers need no locks

func (*chat) say(m *evenstep.Member, msg *pb.Say) error {
	if len(msg.Text) > 500 {
		return wire.ErrTooLarge.With("limit", 500)
	}
	return m.Room().Broadcast(&pb.Said{UserId: m.UserID(), Text: msg.Text})
}

func main() {
	addr := flag.String("listen", "127.0.0.1:7470", "the `address` for TCP and WebSocket")
	flag.Parse()

	srv := evenstep.NewServer(evenstep.Config{Auth: evenstep.Guests()})
	rooms := evenstep.DefineRoom(srv, "chat", evenstep.RoomConfig[chat]{})
	evenstep.On(rooms, (*chat).say)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // Ctrl-C drains; a second one kills
	if err := srv.ListenAndServe(ctx, *addr); err != nil {
		log.Fatal(err)
	}
}
