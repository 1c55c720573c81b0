package quic

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/quic-go/quic-go"
)

var errBusy = errors.New("quic: too many handshakes")

// A gate bounds the connections that the server cannot see yet.
type gate struct {
	limit int

	mu       sync.Mutex
	total    int
	bySource map[netip.Prefix]int // only proven ones, so that nobody can use up another's share
}

// An arrival is a connection from its first packet until it is accepted.
type arrival struct {
	leave func() // may be called again
	asked atomic.Bool
	page  chan page
}

type arrivalKey struct{}

func arrivalOf(ctx context.Context) *arrival { return ctx.Value(arrivalKey{}).(*arrival) }

func newGate(limit int) *gate { return &gate{limit: limit, bySource: map[netip.Prefix]int{}} }

// wantsProof makes clients spend a round trip on proving their address once
// an eighth of the places are taken. That is all that forged packets can hold.
func (g *gate) wantsProof(net.Addr) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.total >= g.limit/8
}

func (g *gate) enter(ctx context.Context, client *quic.ClientInfo) (context.Context, error) {
	var source netip.Prefix
	if client.AddrVerified {
		source = sourceOf(client.RemoteAddr)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.total >= g.limit || g.bySource[source] >= max(g.limit/4, 1) {
		return nil, errBusy
	}
	g.total++
	g.bySource[source]++
	a := &arrival{page: make(chan page, 1), leave: sync.OnceFunc(func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.total--
		if g.bySource[source]--; g.bySource[source] == 0 {
			delete(g.bySource, source)
		}
	})}
	context.AfterFunc(ctx, a.leave)
	return context.WithValue(ctx, arrivalKey{}, a), nil
}

// sourceOf takes an IPv6 /64 as one address, since one host has all of it.
func sourceOf(addr net.Addr) netip.Prefix {
	addrPort, _ := netip.ParseAddrPort(addr.String())
	ip := addrPort.Addr().Unmap()
	source, _ := ip.Prefix(min(ip.BitLen(), 64))
	return source
}
