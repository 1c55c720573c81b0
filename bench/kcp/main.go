// Kcp echoes over kcp-go, without encryption or error correction.
package main

import (
	"flag"
	"fmt"
	"log"

	"github.com/xtaci/kcp-go/v5"
)

func main() {
	for _, name := range []string{"mode", "tick", "heartbeat"} {
		flag.String(name, "", "ignored")
	}
	flag.Parse()
	ln, err := kcp.ListenWithOptions("127.0.0.1:0", nil, 0, 0)
	if err != nil {
		log.Fatal(err)
	}
	if err := ln.SetReadBuffer(4 << 20); err != nil {
		log.Fatal(err)
	}
	fmt.Println(ln.Addr())
	for {
		session, err := ln.AcceptKCP()
		if err != nil {
			log.Fatal(err)
		}
		session.SetNoDelay(1, 10, 2, 1)
		go echo(session)
	}
}

func echo(session *kcp.UDPSession) {
	buf := make([]byte, 1500)
	for {
		n, err := session.Read(buf)
		if err != nil {
			return
		}
		if _, err := session.Write(buf[:n]); err != nil {
			return
		}
	}
}
