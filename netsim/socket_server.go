package netsim

import (
	"net"
	"net/netip"
	"slices"
	"syscall"
)

type serverSocket struct {
	socket
	network *Network
}

// ListenPacket opens the server's datagram socket, which receives all datagrams
// until it closes or a newer one opens. All have the same address, like a server
// that restarts on its port. Addresses are *[net.UDPAddr]. WriteTo never blocks
// and reports no loss; a read into too short a buffer gets the datagram's start.
func (n *Network) ListenPacket() net.PacketConn {
	n.mu.Lock()
	defer n.mu.Unlock()
	s := &serverSocket{network: n}
	s.changed.L = &s.mu
	n.sockets = append(n.sockets, s)
	return s
}

// newestSocket returns nil if none is open.
func (n *Network) newestSocket() *socket {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.sockets) == 0 {
		return nil
	}
	return &n.sockets[len(n.sockets)-1].socket
}

func (s *serverSocket) LocalAddr() net.Addr { return s.network.serverUDPAddr() }

func (s *serverSocket) ReadFrom(b []byte) (int, net.Addr, error) {
	d, err := s.take()
	if err != nil {
		return 0, nil, err
	}
	return copy(b, d.Data), net.UDPAddrFromAddrPort(d.Client), nil
}

func (s *serverSocket) WriteTo(b []byte, addr net.Addr) (int, error) {
	if err := s.writeError(len(b)); err != nil {
		return 0, err
	}
	to, _ := addr.(*net.UDPAddr)
	if to == nil {
		return 0, udpError("write", syscall.EINVAL)
	}
	ip := to.AddrPort().Addr().Unmap()
	if ip.Is6() != s.network.ipv6 {
		return 0, udpError("write", syscall.ENETUNREACH)
	}
	if l := s.network.route(ip); l != nil {
		l.write(Datagram{Dir: Down, Client: netip.AddrPortFrom(ip, uint16(to.Port)), Data: b})
	}
	return len(b), nil
}

func (s *serverSocket) Close() error {
	n := s.network
	n.mu.Lock()
	defer n.mu.Unlock()
	n.sockets = slices.DeleteFunc(n.sockets, func(other *serverSocket) bool { return other == s })
	return s.close()
}
