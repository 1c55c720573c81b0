// Package admit counts connections against the caps in all and per address, and
// failed authentications against their rate.
package admit

import (
	"net/netip"
	"sync"

	"github.com/evenstep/evenstep/wire"
)

// maxRefusing bounds the connections that are kept just long enough to be told
// why they are refused.
const maxRefusing = 256

var (
	errFull        = wire.ErrServerFull.With("limit", "connections")
	errAddressFull = wire.ErrServerFull.With("limit", "connections_per_address")
)

// A Gate is safe for concurrent use.
type Gate struct {
	Max, MaxPerAddress int

	mu             sync.Mutex
	open, refusing int
	byAddress      map[netip.Addr]int
}

// A Ticket is one connection's place.
type Ticket struct {
	// Refusal, if not nil, is what to tell the client before closing.
	Refusal *wire.Error

	gate    *Gate
	address netip.Addr
	left    bool // guarded by gate.mu
}

// Enter counts a connection from addr; the zero address counts only towards
// the total. It returns nil if there is not even room to explain a refusal.
func (g *Gate) Enter(addr netip.Addr) *Ticket {
	t := &Ticket{gate: g, address: subscriber(addr)}
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.byAddress[t.address] >= g.MaxPerAddress:
		t.Refusal = errAddressFull
	case g.open >= g.Max:
		t.Refusal = errFull
	default:
		g.open++
		if t.address.IsValid() {
			if g.byAddress == nil {
				g.byAddress = make(map[netip.Addr]int)
			}
			g.byAddress[t.address]++
		}
		return t
	}
	if g.refusing == maxRefusing {
		return nil
	}
	g.refusing++
	return t
}

// subscriber maps an IPv6 address to its /64, all of which one customer owns.
func subscriber(addr netip.Addr) netip.Addr {
	if addr.Is6() {
		return netip.PrefixFrom(addr, 64).Masked().Addr()
	}
	return addr
}

// Leave gives the place back. Later calls, and one on nil, do nothing.
func (t *Ticket) Leave() {
	if t == nil {
		return
	}
	g := t.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case t.left:
	case t.Refusal != nil:
		g.refusing--
	case g.byAddress[t.address] > 1:
		g.open--
		g.byAddress[t.address]--
	default:
		g.open--
		delete(g.byAddress, t.address)
	}
	t.left = true
}
