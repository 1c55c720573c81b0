package turnrelay

import (
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"time"

	"github.com/pion/turn/v5"
	"golang.org/x/time/rate"
)

const (
	// packetCost is charged on top of each payload, so that empty ones count.
	packetCost = 28
	// portTries bounds the search for a port that another program has not taken.
	portTries = 32
)

var errRefused = errors.New("relay: refused")

// An allocation is the socket from which one client's packets reach its peers.
type allocation struct {
	net.PacketConn
	relay   *Relay
	holder  holder
	port    uint16
	out, in *rate.Limiter

	// The relay's lock guards these.
	client   netip.AddrPort
	peers    []netip.Addr
	channels int
}

// An allocator is pion's source of sockets.
type allocator struct{ *Relay }

func (allocator) Validate() error { return nil }

func (r allocator) AllocateListener(turn.AllocateListenerConfig) (net.Listener, net.Addr, error) {
	r.refuse(unsupported)
	return nil, nil, errRefused
}

func (r allocator) AllocateConn(turn.AllocateConnConfig) (net.Conn, error) {
	r.refuse(unsupported)
	return nil, errRefused
}

func (r allocator) AllocatePacketConn(want turn.AllocateListenerConfig) (net.PacketConn, net.Addr, error) {
	// pion searches for an even port in no user's name.
	if want.Network != r.network || want.RequestedPort != 0 || want.UserID == "" {
		r.refuse(unsupported)
		return nil, nil, errRefused
	}
	h := holder(want.UserID)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed || r.revoked.has(h.match()) {
		r.refuse(revoked)
		return nil, nil, errRefused
	}
	socket, err := r.bind()
	if err != nil {
		r.refuse(noPort)
		r.config.Logger.Debug("the relay has no port for an allocation", "error", err)
		return nil, nil, err
	}
	limit := r.config.BytesPerSecond
	a := &allocation{
		PacketConn: socket, relay: r.Relay, holder: h, port: addrPort(socket.LocalAddr()).Port(),
		out: rate.NewLimiter(rate.Limit(limit), limit), in: rate.NewLimiter(rate.Limit(limit), limit),
	}
	r.byPort[a.port] = a
	r.held[h]++
	r.series.allocations.Inc()
	r.series.made.Inc()
	return a, net.UDPAddrFromAddrPort(netip.AddrPortFrom(r.config.PublicIP, a.port)), nil
}

// bind opens a port of the range, starting anywhere so that it is hard to guess.
func (r *Relay) bind() (socket net.PacketConn, err error) {
	err = errors.New("every port of the range is allocated")
	size := int(r.config.MaxPort-r.config.MinPort) + 1
	for i, start, tries := 0, rand.IntN(size), 0; i < size && tries < portTries && err != nil; i++ {
		if port := r.config.MinPort + uint16((start+i)%size); r.byPort[port] == nil {
			socket, err = r.config.Net.ListenPacket(r.network, netip.AddrPortFrom(r.bound.Addr(), port).String())
			tries++
		}
	}
	return socket, err
}

func (r *Relay) created(client, _ net.Addr, _, _, _ string, relayed net.Addr, _ int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if a := r.byPort[addrPort(relayed).Port()]; a != nil {
		a.client = addrPort(client)
		r.byClient[a.client] = a
	}
}

func (a *allocation) Close() error {
	a.relay.mu.Lock()
	defer a.relay.mu.Unlock()
	a.release()
	return nil
}

// release needs the relay's lock. pion forgets a on seeing its socket closed.
func (a *allocation) release() {
	r := a.relay
	if r.byPort[a.port] != a {
		return
	}
	delete(r.byPort, a.port)
	if r.byClient[a.client] == a {
		delete(r.byClient, a.client)
	}
	if r.held[a.holder]--; r.held[a.holder] == 0 {
		delete(r.held, a.holder)
	}
	r.series.allocations.Dec()
	a.PacketConn.Close()
}

// WriteTo passes a client's packet to a peer.
func (a *allocation) WriteTo(b []byte, peer net.Addr) (int, error) {
	switch to, ok := a.route(addrPort(peer)); {
	case !ok:
		a.relay.refuse(forbiddenPeer)
	case !a.out.AllowN(time.Now(), len(b)+packetCost):
		a.relay.refuse(byteQuota)
	default:
		a.relay.series.toPeer.Add(float64(len(b)))
		return a.PacketConn.WriteTo(b, net.UDPAddrFromAddrPort(to))
	}
	return len(b), nil
}

// ReadFrom returns a peer's packet for the client.
func (a *allocation) ReadFrom(b []byte) (int, net.Addr, error) {
	for {
		n, source, err := a.relay.read(a.PacketConn, b)
		if err != nil {
			return 0, nil, err
		}
		switch from, ok := a.origin(addrPort(source)); {
		case !ok: // before the quota, which strangers must not use up
			a.relay.refuse(stranger)
		case !a.in.AllowN(time.Now(), n+packetCost):
			a.relay.refuse(byteQuota)
		default:
			a.relay.series.toClient.Add(float64(n))
			return n, net.UDPAddrFromAddrPort(from), nil
		}
	}
}
