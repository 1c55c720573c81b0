// Cards is a turn-based game with a shop, in its second release. The first is
// in the folder v1, and either plays with the other. README.md has a tour.
package main

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/examples/cards/pb"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:7470", "serve on this `address`")
	path := flag.String("db", "cards.db", "the SQLite `file`")
	oldest := flag.Uint("oldest", 1, "the oldest schema `version` that may log in")
	server := flag.String("play", "", "play one game on the server at this `address` instead")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop)
	var err error
	if *server != "" {
		err = visit(ctx, *server, os.Stdout)
	} else {
		err = serve(ctx, *listen, *path, uint32(*oldest))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func serve(ctx context.Context, addr, path string, oldest uint32) error {
	books, err := openLedger(ctx, path)
	if err != nil {
		return fmt.Errorf("opening %s: %w", path, err)
	}
	defer books.db.Close()
	return newServer(books, oldest, os.Getenv("CARDS_PAYMENT_SECRET")).ListenAndServe(ctx, addr)
}

func newServer(books *ledger, oldest uint32, paymentSecret string) *evenstep.Server {
	srv := evenstep.NewServer(evenstep.Config{
		Auth:     evenstep.Guests(books.guestKey),
		Versions: evenstep.Versions{Oldest: oldest, UpdateURL: "https://example.com/cards"},
	})
	defineTables(srv)
	openShop(srv, books, paymentSecret)
	return srv
}

// visit buys a sticker, if the server is new enough to have a shop, and plays.
func visit(ctx context.Context, addr string, out io.Writer) error {
	c := client.New(client.Config{URL: addr})
	defer c.Close()
	if err := c.Connect(ctx); err != nil {
		return err
	}
	if order := (&pb.ShopBuyReq{OrderId: rand.Text(), Item: "sticker", Count: 1}); c.Supports(order) {
		rsp, err := client.Call(ctx, c, order)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "bought a sticker, and has %d coins left\n", rsp.Wallet.GetCoins())
	} else {
		fmt.Fprintf(out, "no shop on a server of version %d\n", c.ServerVersion())
	}
	return play(ctx, c, out)
}
