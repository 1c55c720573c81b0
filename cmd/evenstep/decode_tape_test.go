package main

import (
	"bytes"
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/testpb"
)

// A tape is what passed through a client's connection.
type tape struct {
	net.Conn
	mu     sync.Mutex
	chunks []chunk
}

type chunk struct {
	down, udp bool
	bytes     []byte
}

func (tp *tape) add(down bool, b []byte) {
	tp.mu.Lock()
	defer tp.mu.Unlock()
	tp.chunks = append(tp.chunks, chunk{down: down, bytes: bytes.Clone(b)})
}

func (tp *tape) Write(b []byte) (int, error) {
	tp.add(false, b)
	return tp.Conn.Write(b)
}

func (tp *tape) Read(b []byte) (int, error) {
	n, err := tp.Conn.Read(b)
	tp.add(true, b[:n])
	return n, err
}

var (
	squeezable = strings.Repeat("squeeze me, ", 50)
	// Without compression this is three fragments, and more than one WebSocket message.
	lengthy = strings.Repeat("0123456789", 4000) + "end"
)

// record plays a short game between a real client and a real server.
func record(t *testing.T, scheme, codec, echo string) []chunk {
	tp := new(tape)
	c := client.New(client.Config{
		URL: scheme + "://" + serveTestGame(t, evenstep.Config{}), Compression: []string{codec}, NoLane: true,
		Dial: func(ctx context.Context, network, addr string) (_ net.Conn, err error) {
			tp.Conn, err = new(net.Dialer).DialContext(ctx, network, addr)
			return tp, err
		},
	})
	defer c.Close()
	ctx := t.Context()
	if err := c.Connect(ctx); err != nil {
		t.Fatal(err)
	}
	seat, err := c.Join(ctx, client.JoinOptions{Kind: "table"})
	if err != nil {
		t.Fatal(err)
	}
	_, doErr := client.Call(ctx, seat, &testpb.DoReq{Text: "你好"})
	_, _ = client.Call(ctx, c, &testpb.BuyReq{}) // refused
	sendErr := c.Send(&testpb.Postcard{Text: "wish you were here"})
	_, echoErr := client.Call(ctx, c, &testpb.EchoReq{Text: echo})
	if err := errors.Join(doErr, sendErr, echoErr); err != nil {
		t.Fatal(err)
	}
	c.Close()
	tp.mu.Lock()
	defer tp.mu.Unlock()
	return slices.Clone(tp.chunks)
}

// writePcap writes each tape as a connection of its own, in segments of a size
// that cuts frames anywhere.
func writePcap(t *testing.T, segment int, tapes ...[]chunk) (path string) {
	var file bytes.Buffer
	w := pcapgo.NewWriter(&file)
	errs := []error{w.WriteFileHeader(65535, layers.LinkTypeRaw)}
	at := time.Unix(1_800_000_000, 0)
	for i, chunks := range tapes {
		next := map[bool]uint32{false: 1000, true: 5000}
		packet := func(c chunk, syn bool) {
			ip := &layers.IPv4{Version: 4, TTL: 64, Protocol: layers.IPProtocolTCP, SrcIP: net.IP{192, 0, 2, 1}, DstIP: net.IP{192, 0, 2, 2}}
			from, to := 50000+i, 7470
			if c.down {
				ip.SrcIP, ip.DstIP, from, to = ip.DstIP, ip.SrcIP, to, from
			}
			var transport gopacket.SerializableLayer = &layers.TCP{
				SrcPort: layers.TCPPort(from), DstPort: layers.TCPPort(to), Window: 65535,
				Seq: next[c.down], Ack: next[!c.down], SYN: syn, ACK: !syn || c.down,
			}
			if c.udp {
				ip.Protocol, transport = layers.IPProtocolUDP, &layers.UDP{SrcPort: layers.UDPPort(from), DstPort: layers.UDPPort(to)}
			} else {
				next[c.down] += uint32(max(len(c.bytes), 1))
			}
			buf := gopacket.NewSerializeBuffer()
			errs = append(errs, gopacket.SerializeLayers(buf, gopacket.SerializeOptions{FixLengths: true}, ip, transport, gopacket.Payload(c.bytes)))
			at = at.Add(time.Millisecond)
			errs = append(errs, w.WritePacket(gopacket.CaptureInfo{Timestamp: at, Length: len(buf.Bytes()), CaptureLength: len(buf.Bytes())}, buf.Bytes()))
		}
		packet(chunk{}, true)
		packet(chunk{down: true}, true)
		for _, c := range chunks {
			for piece := range slices.Chunk(c.bytes, segment) {
				packet(chunk{c.down, c.udp, piece}, false)
			}
		}
	}
	path = filepath.Join(t.TempDir(), "game.pcap")
	if err := errors.Join(append(errs, os.WriteFile(path, file.Bytes(), 0o600))...); err != nil {
		t.Fatal(err)
	}
	return path
}

// firstLanePacket returns what a real client sends first on its lane.
func firstLanePacket(t *testing.T) []chunk {
	lane, err := new(net.ListenConfig).ListenPacket(t.Context(), "udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer lane.Close()
	c := client.New(client.Config{URL: serveTestGame(t, evenstep.Config{LaneAddr: lane.LocalAddr().String()})})
	defer c.Close()
	if err := errors.Join(c.Connect(t.Context()), lane.SetDeadline(time.Now().Add(time.Minute))); err != nil {
		t.Fatal(err)
	}
	packet := make([]byte, 1500)
	n, _, err := lane.ReadFrom(packet)
	if err != nil {
		t.Fatal(err)
	}
	return []chunk{{udp: true, bytes: packet[:n]}}
}
