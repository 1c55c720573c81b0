package netsim_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"syscall"
	"time"

	"github.com/evenstep/evenstep/netsim"
)

// A connection breaks in the middle of a message.
func Example() {
	network := netsim.New(1)
	ln := network.Listen()
	defer ln.Close()
	link := network.Link(netsim.Profile{RTT: 2 * time.Millisecond})

	client, err := link.Dial(context.Background(), "tcp", "game.example:7470")
	if err != nil {
		log.Panic(err)
	}
	defer client.Close()
	server, err := ln.Accept()
	if err != nil {
		log.Panic(err)
	}
	defer server.Close()

	link.CutAfter(netsim.Up, 5)
	fmt.Fprint(client, "hello, world")

	got, err := io.ReadAll(server)
	fmt.Printf("%q from %s, reset: %t\n", got, server.RemoteAddr(), errors.Is(err, syscall.ECONNRESET))
	// Output: "hello" from 10.0.0.1:49152, reset: true
}

// A phone walks from Wi-Fi to cellular, and its datagram socket carries on.
func ExampleLink_Move() {
	network := netsim.New(1)
	server := network.ListenPacket()
	defer server.Close()
	link := network.Link(netsim.Profile{RTT: 2 * time.Millisecond})
	phone, err := link.Dial(context.Background(), "udp", "game.example:7470")
	if err != nil {
		log.Panic(err)
	}
	defer phone.Close()

	buf := make([]byte, 1200)
	for _, text := range []string{"at home", "outside"} {
		fmt.Fprint(phone, text)
		n, from, err := server.ReadFrom(buf)
		if err != nil {
			log.Panic(err)
		}
		fmt.Printf("%q from %s\n", buf[:n], from)
		link.Move()
	}
	// Output:
	// "at home" from 10.0.0.1:49152
	// "outside" from 100.64.0.1:49152
}
