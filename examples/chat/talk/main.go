// Talk is the chat's terminal client. It says each line of its input, and
// prints what the room says.
package main

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/examples/chat/pb"
	"github.com/evenstep/evenstep/wire"
)

func main() {
	url := flag.String("url", "tcp://127.0.0.1:7470", "the server, as tcp://host:port or ws://host:port")
	flag.Parse()
	log.SetFlags(0)
	if err := talk(*url); err != nil {
		log.Fatal(err)
	}
}

func talk(url string) error {
	c := client.New(client.Config{
		URL:       url,
		OnState:   func(state client.State, _ error) { log.Println("*", state) },
		OnRefused: func(_ wire.ID, err *wire.Error) { log.Println("* not said:", err) },
	})
	defer c.Close()
	client.On(c, func(said *pb.Said, _ *client.Seat) {
		// Quoted, so that nobody can send escape sequences to this terminal.
		fmt.Printf("%.12s: %q\n", said.UserId, said.Text)
	})

	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if err := c.Connect(ctx); err != nil {
		return fmt.Errorf("connecting to %s: %w", url, err)
	}
	seat, err := c.Join(ctx, client.JoinOptions{Kind: "chat"})
	if err != nil {
		return fmt.Errorf("joining: %w", err)
	}

	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		if err := seat.Send(&pb.Say{Text: lines.Text()}); err != nil {
			return fmt.Errorf("sending: %w", err)
		}
	}
	return lines.Err()
}
