package mail_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/cluster/mail"
	"github.com/evenstep/evenstep/wire"
)

// A Gift would usually come from the game's schema.
type Gift struct {
	LetterID string
	Coins    int
}

var giftType = wire.Type{ID: 0x07000103, Name: "Gift", Codec: wire.JSON()}

func (*Gift) WireType() *wire.Type { return &giftType }

func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "mail")
	check(err)
	defer os.RemoveAll(dir)
	srv := evenstep.NewServer(evenstep.Config{})
	node, err := cluster.Join(ctx, srv, cluster.Config{NATS: cluster.NATS{Dir: dir}})
	check(err)
	defer func() { check(srv.Shutdown(ctx)) }()

	office := mail.DefineOffice(node, mail.Config{})
	gifts := mail.Define(office, func(g *Gift, id string) { g.LetterID = id })

	for range 2 { // the second is a harmless retry
		_, err = gifts.Send(ctx, "ann", &Gift{Coins: 50}, mail.Options{ID: "season-3"})
		check(err)
	}
	letters, err := office.List(ctx, "ann")
	check(err)
	for _, letter := range letters {
		fmt.Printf("%+v\n", letter.Message)
		check(office.Ack(ctx, "ann", letter.ID))
	}
	// Output: &{LetterID:season-3 Coins:50}
}
