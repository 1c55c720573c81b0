package udp

import (
	"bytes"
	"errors"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/evenstep/evenstep/internal/drop"
	"github.com/evenstep/evenstep/internal/lane"
	"github.com/evenstep/evenstep/internal/workers"
)

// plain hides that a socket is a *net.UDPConn, as on a system without batch calls.
type plain struct{ net.PacketConn }

func TestSocketEchoesBurstsToEachSender(t *testing.T) {
	for _, host := range []string{"127.0.0.1", "::1"} {
		t.Run(host+", batched", func(t *testing.T) { testEcho(t, host, false) })
		t.Run(host+", portable", func(t *testing.T) { testEcho(t, host, true) })
	}
}

func testEcho(t *testing.T, host string, portable bool) {
	conn, err := net.ListenPacket("udp", net.JoinHostPort(host, "0"))
	if err != nil && host == "::1" {
		t.Skip("this machine has no IPv6 loopback")
	}
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if portable {
		conn = plain{conn}
	}
	var pool workers.Pool
	defer pool.Close()
	s := New(conn, &pool, func(reason drop.Reason) { t.Errorf("dropped: %s", reason) })

	// More than a batch waits before the first read.
	const clients, each = 4, 20
	packet := func(client, i int) []byte { return bytes.Repeat([]byte{byte(client)}, lane.MaxPacket>>i+1) }
	var senders []net.Conn
	for client := range clients {
		sender, err := net.Dial("udp", conn.LocalAddr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer sender.Close()
		senders = append(senders, sender)
		for i := range each {
			_, _ = sender.Write(packet(client, i))
		}
	}
	served := make(chan error, 1)
	go func() { served <- s.Serve(func(b []byte, from netip.AddrPort) { s.Carry(b, from) }) }()
	buf := make([]byte, 2000)
	for client, sender := range senders {
		_ = sender.SetReadDeadline(time.Now().Add(time.Minute))
		for i := range each {
			if n, err := sender.Read(buf); err != nil || !bytes.Equal(buf[:n], packet(client, i)) {
				t.Fatalf("packet %d of client %d: %d bytes, %v", i, client, n, err)
			}
		}
	}
	_ = conn.Close()
	if err := <-served; !errors.Is(err, net.ErrClosed) {
		t.Errorf("Serve returned %v", err)
	}
}
