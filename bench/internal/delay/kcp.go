package delay

import (
	"context"
	"encoding/binary"
	"net"
	"time"

	"github.com/xtaci/kcp-go/v5"

	"github.com/evenstep/evenstep/netsim"
)

// KCP sends a message each way on each tick, as a battle does.
func KCP(network *netsim.Network, links []*netsim.Link, log *Log) (stop func(), err error) {
	ctx, stop := context.WithCancel(context.Background())
	socket := network.ListenPacket()
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	ln, err := kcp.ServeConn(nil, 0, 0, socket)
	if err != nil {
		return stop, err
	}
	go func() {
		for session, err := ln.AcceptKCP(); err == nil; session, err = ln.AcceptKCP() {
			player := int(session.GetConv())
			go converse(ctx, session, func(uint64) {}, func(tick uint64) { log.arrive(player, tick, 1) })
		}
	}()
	for player, link := range links {
		conn, err := link.Dial(ctx, "udp", "")
		if err != nil {
			return stop, err
		}
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		session, err := kcp.NewConn3(uint32(player), conn.RemoteAddr(), nil, 0, 0, connected{conn})
		if err != nil {
			return stop, err
		}
		go converse(ctx, session, func(tick uint64) { log.give(player, tick) }, func(uint64) {})
		time.Sleep(period / Players)
	}
	return stop, nil
}

func converse(ctx context.Context, session *kcp.UDPSession, sending, received func(tick uint64)) {
	session.SetNoDelay(1, 10, 2, 1)
	context.AfterFunc(ctx, func() { _ = session.Close() })
	go func() {
		buf := make([]byte, 8)
		for _, err := session.Read(buf); err == nil; _, err = session.Read(buf) {
			received(binary.LittleEndian.Uint64(buf))
		}
	}()
	// A write that blocks must not put off the next input, or hide its wait.
	given := make(chan uint64, 1<<12)
	defer close(given)
	go func() {
		for tick := range given {
			_, _ = session.Write(binary.LittleEndian.AppendUint64(nil, tick)) // fails once closed
		}
	}()
	for tick, start := uint64(0), time.Now(); ctx.Err() == nil; tick++ {
		sending(tick)
		given <- tick
		start = start.Add(period)
		time.Sleep(time.Until(start))
	}
}

// connected is a client's socket in the shape that kcp-go asks for.
type connected struct{ net.Conn }

func (c connected) ReadFrom(p []byte) (int, net.Addr, error) {
	n, err := c.Read(p)
	return n, c.RemoteAddr(), err
}

func (c connected) WriteTo(p []byte, _ net.Addr) (int, error) { return c.Write(p) }
