package main

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"io"
	"net"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/netsim"
)

// A gateway is a port of the loopback, for TCP and UDP, that leads over one link
// of the simulated network. Unlike `evenstep netsim`, it leaves the link's faults
// to its owner.
type gateway struct {
	link    *netsim.Link
	address string
	// skew takes the time by which the server's clock is to seem ahead.
	skew chan time.Duration
}

func openGateway(ctx context.Context, link *netsim.Link) *gateway {
	for tries := 1; ; tries++ {
		streams, err := net.Listen("tcp", "127.0.0.1:0")
		must(err)
		packets, err := net.ListenPacket("udp", streams.Addr().String())
		if err != nil {
			streams.Close()
			if tries < 20 {
				continue
			}
			must(err)
		}
		context.AfterFunc(ctx, func() {
			streams.Close()
			packets.Close()
			link.Cut()
		})
		g := &gateway{link: link, address: streams.Addr().String(), skew: make(chan time.Duration, 1)}
		go g.accept(ctx, streams)
		go g.relay(ctx, packets)
		return g
	}
}

func (g *gateway) accept(ctx context.Context, streams net.Listener) {
	for {
		socket, err := streams.Accept()
		if err != nil {
			return
		}
		go g.splice(ctx, socket.(*net.TCPConn))
	}
}

func (g *gateway) splice(ctx context.Context, socket *net.TCPConn) {
	defer socket.Close()
	far, err := g.link.Dial(ctx, "tcp", "")
	if err != nil {
		return
	}
	defer far.Close()
	go func() {
		select {
		case skew := <-g.skew:
			copySkewed(socket, far, skew)
		default:
			_, _ = io.Copy(socket, far)
		}
		_ = socket.CloseWrite()
	}()
	_, _ = io.Copy(far, socket)
	// To close with bytes unread is a reset, which may lose what was sent.
	_, _ = io.Copy(io.Discard, socket)
}

func (g *gateway) relay(ctx context.Context, packets net.PacketConn) {
	flows := map[string]net.Conn{}
	for buf := make([]byte, 64<<10); ; {
		n, source, err := packets.ReadFrom(buf)
		if err != nil {
			return
		}
		far := flows[source.String()]
		if far == nil {
			if far, err = g.link.Dial(ctx, "udp", ""); err != nil {
				return
			}
			flows[source.String()] = far
			context.AfterFunc(ctx, func() { far.Close() })
			go relayBack(packets, source, far)
		}
		_, _ = far.Write(buf[:n])
	}
}

func relayBack(packets net.PacketConn, source net.Addr, far net.Conn) {
	for buf := make([]byte, 64<<10); ; {
		n, err := far.Read(buf)
		if err != nil {
			return
		}
		_, _ = packets.WriteTo(buf[:n], source)
	}
}

// copySkewed moves the times in a server's frames. On one machine a client could
// otherwise give its own clock for the server's.
func copySkewed(to io.Writer, from io.Reader, skew time.Duration) {
	const helloRsp, heartbeat, hasEnvelope = 0x202, 0x503, 0x40
	le := binary.LittleEndian
	for header := make([]byte, 20); ; {
		if _, err := io.ReadFull(from, header); err != nil {
			return
		}
		body := make([]byte, le.Uint32(header[12:]))
		if _, err := io.ReadFull(from, body); err != nil {
			return
		}
		message := body
		if header[3]&hasEnvelope != 0 {
			message = body[1+int(body[0]):]
		}
		// In protobuf, a field that comes again replaces the first.
		var hello syspb.HelloRsp
		var beat syspb.Heartbeat
		switch id := le.Uint32(header[4:]); {
		case id == helloRsp && proto.Unmarshal(message, &hello) == nil:
			body, _ = proto.MarshalOptions{}.MarshalAppend(body, &syspb.HelloRsp{TimeUs: hello.TimeUs + skew.Microseconds()})
		case id == heartbeat && proto.Unmarshal(message, &beat) == nil:
			body, _ = proto.MarshalOptions{}.MarshalAppend(body, &syspb.Heartbeat{TimeUs: beat.TimeUs + skew.Microseconds()})
		}
		le.PutUint32(header[12:], uint32(len(body)))
		le.PutUint32(header[16:], crc32.ChecksumIEEE(body))
		if _, err := to.Write(append(header[:20:20], body...)); err != nil {
			return
		}
	}
}
