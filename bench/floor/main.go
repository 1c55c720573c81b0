// Floor is the least that a Go program on net.Conn can do for each benchmark:
// no framing, login, checksum, limit, deadline or queue.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"sync"
	"time"
)

func main() {
	mode := flag.String("mode", "echo", "echo, fanout or idle")
	tick := flag.Duration("tick", time.Second/15, "the period of fanout's writes")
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

const messageBytes = 32

// A room writes one buffer, with all that was said in a tick, to each member.
type room struct {
	mu      sync.Mutex
	members []net.Conn
	said    []byte
}

func (r *room) join(c net.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.members = append(r.members, c)
	go r.listen(c)
}

func (r *room) listen(c net.Conn) {
	defer c.Close()
	buf, held := make([]byte, 16*messageBytes), 0
	for {
		n, err := c.Read(buf[held:])
		if err != nil {
			return
		}
		held += n
		whole := held - held%messageBytes
		r.mu.Lock()
		r.said = append(r.said, buf[:whole]...)
		r.mu.Unlock()
		held = copy(buf, buf[whole:held])
	}
}

func (r *room) run(tick time.Duration) {
	var batch []byte
	for range time.Tick(tick) {
		r.mu.Lock()
		batch, r.said = r.said, batch[:0]
		members := r.members
		r.mu.Unlock()
		if len(batch) == 0 {
			continue
		}
		for _, c := range members {
			_, _ = c.Write(batch) // the load generator notices what is missing
		}
	}
}
