package natlab

import (
	"bytes"
	"net"
	"net/netip"
	"time"

	"github.com/pion/transport/v5"
)

// A slowNet delays and loses the packets that leave its host.
type slowNet struct {
	transport.Net
	lab *Lab
	ip  netip.Addr
}

func (n slowNet) ListenPacket(network, address string) (net.PacketConn, error) {
	addr, err := n.ResolveUDPAddr(network, address)
	if err != nil {
		return nil, err
	}
	return n.ListenUDP(network, addr)
}

func (n slowNet) ListenUDP(network string, addr *net.UDPAddr) (transport.UDPConn, error) {
	if network == "udp6" {
		return nil, net.UnknownNetworkError(network)
	}
	conn, err := n.Net.ListenUDP(network, addr)
	if err != nil {
		return nil, err
	}
	return slowConn{conn, n}, nil
}

type slowConn struct {
	transport.UDPConn
	host slowNet
}

func (c slowConn) WriteTo(b []byte, to net.Addr) (int, error) {
	if udp, ok := to.(*net.UDPAddr); !ok || udp.IP.IsLoopback() || udp.IP.Equal(c.host.ip.AsSlice()) {
		return c.UDPConn.WriteTo(b, to)
	}
	switch delay, lost := c.host.lab.trip(); {
	case lost:
	case delay <= 0:
		return c.UDPConn.WriteTo(b, to)
	default:
		late := bytes.Clone(b)
		time.AfterFunc(delay, func() { _, _ = c.UDPConn.WriteTo(late, to) }) // vnet sends from a closed socket too
	}
	return len(b), nil
}

func (l *Lab) trip() (delay time.Duration, lost bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	jitter := time.Duration((2*l.random.Float64() - 1) * float64(l.config.Jitter))
	return l.config.Delay + jitter, l.random.Float64() < l.config.Loss
}
