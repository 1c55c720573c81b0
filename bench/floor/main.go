// Floor is the least that a Go program can do for each benchmark: no
// framing, login, checksum, limit, deadline or queue.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"time"
)

func main() {
	mode := flag.String("mode", "echo", "echo, fanout, idle, lane, plain-lane, world or prompt-world")
	tick := flag.Duration("tick", time.Second/15, "the period of the writes of fanout and world")
	flag.Duration("heartbeat", 0, "ignored: the floor answers whatever heartbeats come")
	flag.Parse()

	var serve func(net.Conn)
	switch *mode {
	case "echo":
		serve = func(c net.Conn) { go echo(c, make([]byte, 4096)) }
	case "idle":
		serve = func(c net.Conn) { go echo(c, make([]byte, 64)) }
	case "fanout":
		r := &room{}
		go r.run(*tick)
		serve = r.join
	case "lane":
		log.Fatal(echoInBatches(listenUDP()))
	case "plain-lane":
		log.Fatal(echoPlainly(listenUDP()))
	case "world":
		log.Fatal(serveWorld(*tick))
	case "prompt-world":
		log.Fatal(serveWorldPromptly(listenUDP(), *tick))
	default:
		log.Fatalf("floor: no mode %q", *mode)
	}

	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(ln.Addr())
	greeting := []byte{'!'} // tells the client that it has been accepted
	for {
		c, err := ln.Accept()
		if err != nil {
			log.Fatal(err)
		}
		serve(c)
		if _, err := c.Write(greeting); err != nil {
			log.Fatal(err)
		}
	}
}

func echo(c net.Conn, buf []byte) {
	defer c.Close()
	for {
		n, err := c.Read(buf)
		if err != nil {
			return
		}
		if _, err := c.Write(buf[:n]); err != nil {
			return
		}
	}
}
