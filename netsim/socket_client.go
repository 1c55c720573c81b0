package netsim

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"syscall"
)

// maxSockets leaves a link free ports to rebind to.
const maxSockets = portCount / 2

type clientSocket struct {
	socket
	link *Link
	port uint16 // guarded by link.mu
}

func (l *Link) dialDatagrams(ctx context.Context) (net.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, udpError("dial", err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.sockets) == maxSockets {
		return nil, udpError("dial", syscall.EADDRNOTAVAIL)
	}
	s := &clientSocket{link: l, port: l.freshPort()}
	s.changed.L = &s.mu
	l.sockets = append(l.sockets, s)
	return s, nil
}

func (l *Link) freshPort() uint16 {
	for {
		port := nthPort(l.ports)
		l.ports++
		if l.socketAt(port) == nil {
			return port
		}
	}
}

func (l *Link) socketAt(port uint16) *clientSocket {
	for _, s := range l.sockets {
		if s.port == port {
			return s
		}
	}
	return nil
}

func (s *clientSocket) addrPort() netip.AddrPort {
	s.link.mu.Lock()
	defer s.link.mu.Unlock()
	return netip.AddrPortFrom(s.link.ip, s.port)
}

func (s *clientSocket) LocalAddr() net.Addr  { return net.UDPAddrFromAddrPort(s.addrPort()) }
func (s *clientSocket) RemoteAddr() net.Addr { return s.link.network.serverUDPAddr() }

func (s *clientSocket) Read(b []byte) (int, error) {
	d, err := s.take()
	return copy(b, d.Data), err
}

func (s *clientSocket) Write(b []byte) (int, error) {
	if err := s.writeError(len(b)); err != nil {
		return 0, err
	}
	s.link.write(Datagram{Dir: Up, Client: s.addrPort(), Data: b})
	return len(b), nil
}

func (s *clientSocket) Close() error {
	l := s.link
	l.mu.Lock()
	defer l.mu.Unlock()
	l.advance()
	l.sockets = slices.DeleteFunc(l.sockets, func(other *clientSocket) bool { return other == s })
	return s.close()
}
