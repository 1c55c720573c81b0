package transport_test

import (
	"math/rand/v2"
	"net"
	"sync"
)

// A path is a server's UDP socket with faults in front of it.
type path struct {
	net.PacketConn

	mu      sync.Mutex
	random  *rand.Rand
	loss    float64
	mtu     int
	swallow int // how many of the server's next packets vanish
	// rebound, once set, gives every client another port, as a NAT may. It holds
	// the true addresses.
	rebound map[int]net.Addr
	largest int
	packets int
}

func listenPath(addr string) *path {
	socket := must(net.ListenPacket("udp", addr))
	return &path{PacketConn: socket, random: rand.New(rand.NewPCG(1, 2)), mtu: 1 << 16}
}

func (p *path) with(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
}

func (p *path) passes(size int, sent bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.largest, p.packets = max(p.largest, size), p.packets+1
	if sent && p.swallow > 0 {
		p.swallow--
		return false
	}
	return size <= p.mtu && p.random.Float64() >= p.loss
}

func (p *path) ReadFrom(b []byte) (int, net.Addr, error) {
	for {
		n, from, err := p.PacketConn.ReadFrom(b)
		if err != nil {
			return 0, nil, err
		}
		p.with(func() {
			if seen := *from.(*net.UDPAddr); p.rebound != nil {
				seen.Port ^= 1 << 15
				p.rebound[seen.Port], from = from, &seen
			}
		})
		if p.passes(n, false) {
			return n, from, nil
		}
	}
}

func (p *path) WriteTo(b []byte, to net.Addr) (int, error) {
	p.with(func() {
		if p.rebound != nil {
			to = p.rebound[to.(*net.UDPAddr).Port]
		}
	})
	if to == nil || !p.passes(len(b), true) {
		return len(b), nil
	}
	return p.PacketConn.WriteTo(b, to)
}

// These keep quic-go from logging that it cannot size the buffers.
func (p *path) SetReadBuffer(size int) error { return p.PacketConn.(*net.UDPConn).SetReadBuffer(size) }
func (p *path) SetWriteBuffer(size int) error {
	return p.PacketConn.(*net.UDPConn).SetWriteBuffer(size)
}
