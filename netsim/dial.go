package netsim

import (
	"context"
	"net"
)

// Dial connects to the network's newest open listener, whatever addr says; it
// is there so that Dial fits where a dialler is asked for. It takes a round
// trip, and fails with [syscall.ECONNREFUSED] if nobody listens. Both ends have
// *[net.TCPAddr] addresses, deadlines and a CloseWrite method.
//
// If network is "udp", "udp4" or "udp6", it returns at once a datagram socket
// with a fresh port, connected to [Network.ListenPacket]. Its Write never blocks
// and reports no loss. Its LocalAddr is the address that the server now sees.
func (l *Link) Dial(ctx context.Context, network, addr string) (net.Conn, error) {
	switch network {
	case "udp", "udp4", "udp6":
		return l.dialDatagrams(ctx)
	}
	return l.dialStream(ctx)
}

func (l *Link) dialStream(ctx context.Context) (net.Conn, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	client, server := l.newEnd(Up), l.newEnd(Down)
	client.peer, server.peer = server, client
	client.addr = tcpAddr(l.ip, l.dials)
	l.dials++
	l.conns = append(l.conns, client, server)

	stop := context.AfterFunc(ctx, client.wake)
	defer stop()
	if ctx.Err() == nil {
		client.send(packet{kind: syn})
		l.advance()
	}
	for !client.established {
		err := client.err
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			l.drop(client)
			return nil, &net.OpError{Op: "dial", Net: "tcp", Source: client.addr, Err: err}
		}
		client.changed.Wait()
	}
	return client, nil
}

// newEnd gives each end its own generator, so that its delays do not depend on
// how the scheduler interleaves it with others.
func (l *Link) newEnd(dir Direction) *conn {
	c := &conn{link: l, dir: dir, loss: lossChain{rand: l.newRand(uint64(l.dials)<<2 | uint64(dir))}}
	c.changed.L = &l.mu
	return c
}
