package turnrelay

import (
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/evenstep/evenstep/internal/addrscope"
)

const (
	// maxPeers and maxChannels bound what one allocation may ask for in its life.
	maxPeers    = 32
	maxChannels = 128
	// permissionLife outlasts an allocation, so that only its end deletes one.
	permissionLife = 48 * time.Hour
)

func ownAddresses(c *Config) ([]netip.Addr, error) {
	own := []netip.Addr{c.PublicIP}
	interfaces, err := c.Net.Interfaces()
	for _, i := range interfaces {
		addrs, _ := i.Addrs() // an error means that it has none
		for _, a := range addrs {
			switch a := a.(type) {
			case *net.IPNet:
				own = append(own, addrOf(a.IP))
			case *net.IPAddr:
				own = append(own, addrOf(a.IP))
			}
		}
	}
	return own, err
}

// open reports whether every port of ip may be sent to.
func (r *Relay) open(ip netip.Addr) bool {
	return addrscope.Of(ip) == addrscope.Public && !slices.Contains(r.own, ip) ||
		slices.ContainsFunc(r.config.AllowedPeers, func(p netip.Prefix) bool { return p.Contains(ip) })
}

// inside is where one allocation reaches another. PublicIP may be a router's,
// which need not turn a packet round.
func (r *Relay) inside() netip.Addr {
	switch ip := r.bound.Addr(); {
	case !ip.IsUnspecified():
		return ip
	case r.config.PublicIP.Is6():
		return netip.IPv6Loopback()
	}
	return netip.AddrFrom4([4]byte{127, 0, 0, 1})
}

// route returns where a packet for peer goes. A permission covers all ports of
// an address, so ours are judged here: only the same match's allocations are open.
func (a *allocation) route(peer netip.AddrPort) (to netip.AddrPort, ok bool) {
	r := a.relay
	r.mu.RLock()
	defer r.mu.RUnlock()
	if other := r.byPort[peer.Port()]; other != nil && peer.Addr() == r.config.PublicIP {
		return netip.AddrPortFrom(r.inside(), peer.Port()), other.holder.match() == a.holder.match()
	}
	return peer, r.open(peer.Addr())
}

// origin undoes route, and reports whether the source has a permission.
func (a *allocation) origin(source netip.AddrPort) (from netip.AddrPort, ok bool) {
	r := a.relay
	r.mu.RLock()
	defer r.mu.RUnlock()
	if source.Addr() == r.inside() && r.byPort[source.Port()] != nil {
		source = netip.AddrPortFrom(r.config.PublicIP, source.Port())
	}
	return source, slices.Contains(a.peers, source.Addr())
}

// permit judges a request for a permission or a channel.
func (r *Relay) permit(client net.Addr, peer net.IP) bool {
	r.endGrant()
	ip := addrOf(peer)
	r.mu.Lock()
	defer r.mu.Unlock()
	switch a := r.byClient[addrPort(client)]; {
	case a == nil:
		r.refuse(revoked)
	case ip != r.config.PublicIP && !r.open(ip):
		r.refuse(forbiddenPeer)
	case slices.Contains(a.peers, ip):
		return true
	case len(a.peers) == maxPeers:
		r.refuse(tooManyPeers)
	default:
		r.granting = &grant{a.client, ip, make(chan struct{})}
		return true
	}
	return false
}

func (r *Relay) permitted(client net.Addr, peer net.IP) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if a := r.byClient[addrPort(client)]; a != nil {
		a.peers = append(a.peers, addrOf(peer))
	}
}

func (r *Relay) countChannel(client net.Addr) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if a := r.byClient[addrPort(client)]; a != nil {
		if a.channels++; a.channels > maxChannels {
			r.refuse(tooManyPeers)
			a.release()
		}
	}
}

// A grant is a new permission that pion is installing. pion/turn v5.1.2 lists a
// permission before giving it a timer, and panics on the nil timer if the
// allocation ends in between. It tells us just before, so we hold it up there.
type grant struct {
	client netip.AddrPort
	peer   netip.Addr
	done   chan struct{}
}

func (r *Relay) endGrant() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.granting != nil {
		close(r.granting.done)
		r.granting = nil
	}
}

func (r *Relay) awaitGrant(client net.Addr, peer net.IP) {
	r.mu.RLock()
	g := r.granting
	r.mu.RUnlock()
	if g != nil && g.client == addrPort(client) && g.peer == addrOf(peer) {
		<-g.done
	}
}
