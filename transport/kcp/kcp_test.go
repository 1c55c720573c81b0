package kcp

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"net"
	"net/url"
	"os"
	"testing"
	"time"

	"github.com/xtaci/kcp-go/v5"
	"golang.org/x/net/nettest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func listen(t *testing.T) *Listener {
	ln := must(Listen("127.0.0.1:0", Config{}))
	t.Cleanup(func() { ln.Close() })
	return ln
}

func pair(t *testing.T, ln *Listener) (client, server net.Conn) {
	client = must(Dial(t.Context(), &url.URL{Scheme: "kcp", Host: ln.Addr().String()}, nil))
	server = must(ln.Accept())
	t.Cleanup(func() { client.Close(); server.Close() })
	return client, server
}

func TestAConnectionKeepsTheContractOfNetConn(t *testing.T) {
	ln := listen(t)
	nettest.TestConn(t, func() (client, server net.Conn, stop func(), _ error) {
		client, server = pair(t, ln)
		return client, server, func() { client.Close(); server.Close() }, nil
	})
}

func TestAClosedListenerKeepsItsConnectionsAndThenFreesItsPort(t *testing.T) {
	ln := listen(t)
	client, server := pair(t, ln)
	ln.Close()
	if _, err := Dial(t.Context(), &url.URL{Scheme: "kcp", Host: ln.Addr().String()}, nil); !errors.Is(err, errRefused) {
		t.Errorf("a new client got %v", err)
	}
	must(client.Write([]byte{1}))
	must(server.Read(make([]byte, 1)))
	server.Close()
	if err := ln.socket.SetDeadline(time.Time{}); !errors.Is(err, net.ErrClosed) {
		t.Errorf("the socket is still open: %v", err)
	}
}

func TestAPeerThatDoesNotReadStopsTheWriter(t *testing.T) {
	client, server := pair(t, listen(t))
	sent := bytes.Repeat([]byte("0123456"), 200_000)
	_ = client.SetWriteDeadline(time.Now().Add(300 * time.Millisecond))
	n, err := client.Write(sent)
	if !errors.Is(err, os.ErrDeadlineExceeded) || n > (2*receiveWindow+64)*maxMessage {
		t.Fatalf("wrote %d bytes: %v", n, err)
	}
	_ = client.SetWriteDeadline(time.Time{})
	go func() {
		must(client.Write(sent[n:]))
		_ = client.(*conn).CloseWrite()
	}()
	if got, err := io.ReadAll(server); err != nil || !bytes.Equal(got, sent) {
		t.Fatalf("read %d of %d bytes: %v", len(got), len(sent), err)
	}
}

// A tap is a socket that keeps what is sent through it.
type tap struct {
	net.PacketConn
	sent []byte
}

func (s *tap) WriteTo(b []byte, _ net.Addr) (int, error) {
	s.sent = append(s.sent, b...)
	return len(b), nil
}

// A bench is a listener that the test hands packets to.
type bench struct {
	*Listener
	tap *tap
}

var stranger = &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1}

func newBench(t testing.TB) bench {
	socket := &tap{PacketConn: must(net.ListenPacket("udp", "127.0.0.1:0"))}
	b := bench{must(NewListener(socket, Config{})), socket}
	t.Cleanup(func() { b.Close() })
	return b
}

func (b bench) ask(raw []byte, from net.Addr) []byte {
	b.tap.sent = nil
	b.receive(raw, from)
	return b.tap.sent
}

func (b bench) hello(id uint64, cookie []byte, from net.Addr) packet {
	answer, _ := parse(b.ask(packet{hello, id, cookie}.appendTo(nil), from))
	return answer
}

func (b bench) open(id uint64) packet {
	return b.hello(id, b.hello(id, make([]byte, cookieSize), stranger).body, stranger)
}

func segment(conv uint32, message string) (b []byte) {
	arq := kcp.NewKCP(conv, func(segments []byte, size int) { b = segments[:size] })
	arq.NoDelay(1, 10, 2, 1)
	arq.Send([]byte(message))
	arq.Update()
	return b
}

func TestACookieOpensOnlyItsOwnAddressAndIdForAWhile(t *testing.T) {
	b := newBench(t)
	cookie := b.hello(7, make([]byte, cookieSize), stranger).body
	if b.hello(8, cookie, stranger).kind != challenge || b.hello(7, cookie, &net.UDPAddr{IP: stranger.IP, Port: 2}).kind != challenge {
		t.Error("another id or address was let in")
	}
	b.born = b.born.Add(-2 * cookiePeriod)
	if b.hello(7, cookie, stranger).kind != challenge {
		t.Error("an old cookie was let in")
	}
	if got := b.Stats(); got != (Stats{Challenged: 4}) || len(b.conns) != 0 {
		t.Errorf("%+v, with %d connections", got, len(b.conns))
	}
}

func TestTheBacklogIsBounded(t *testing.T) {
	b := newBench(t)
	for id := range uint64(backlog + 10) {
		b.open(id)
	}
	if len(b.conns) != backlog || b.Stats().Refused != 10 {
		t.Errorf("%+v, with %d connections", b.Stats(), len(b.conns))
	}
}

func TestLateCopiesOfAnOldConnectionDeliverNothing(t *testing.T) {
	b := newBench(t)
	old := packet{data, 7, segment(b.open(7).conv(), "\x00old")}.appendTo(nil)
	must(b.Accept()).Close()
	b.open(7)
	if answer, _ := parse(b.ask(old, stranger)); answer.kind != reset {
		t.Errorf("old data was answered with %+v", answer)
	}
}

func TestPacketBytes(t *testing.T) {
	got := hex.EncodeToString(packet{welcome, 0x0102, []byte{9, 0, 0, 0}}.appendTo(nil))
	if want := "13" + "0201000000000000" + "09000000"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzAStrangerGetsNoStateAndNoMoreBytesThanItSent(f *testing.F) {
	f.Add([]byte("junk"))
	f.Add(packet{hello, 1, make([]byte, cookieSize)}.appendTo(nil))
	f.Add(packet{hello, 1, nil}.appendTo(nil))
	f.Add(packet{data, 1, segment(1, "\x00hi")}.appendTo(nil))
	f.Add(packet{reset, 1, nil}.appendTo(nil))
	b := newBench(f)
	f.Fuzz(func(t *testing.T, raw []byte) {
		before := b.Stats()
		if answer := b.ask(raw, stranger); len(answer) > len(raw) || len(b.conns) > 0 || b.Stats() == before {
			t.Errorf("answered with %d bytes; %d connections; %+v", len(answer), len(b.conns), b.Stats())
		}
	})
}

func FuzzSegments(f *testing.F) {
	f.Add(segment(1, "\x00hi"))
	f.Add(segment(1, "\x01"))
	f.Fuzz(func(t *testing.T, segments []byte) {
		if _, ok := parse(packet{data, 1, segments}.appendTo(nil)); !ok {
			return
		}
		c := newConn(&tap{PacketConn: new(net.UDPConn)}, stranger, 1, 1, 32, func() {})
		c.input(segments)
		c.fail(errReset)
		if got, _ := io.ReadAll(c); len(got) >= len(segments) {
			t.Errorf("read %d bytes out of %d", len(got), len(segments))
		}
	})
}
