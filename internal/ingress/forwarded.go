package ingress

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// Proxies are the networks whose word on a client's address is taken.
type Proxies []netip.Prefix

// Trusts reports whether addr is one of the proxies.
func (p Proxies) Trusts(addr netip.Addr) bool {
	return slices.ContainsFunc(p, func(network netip.Prefix) bool { return network.Contains(addr) })
}

// Address parses an IP address with or without a port. It returns the zero
// address for anything else, such as a Unix socket's name.
func Address(s string) netip.Addr {
	if withPort, err := netip.ParseAddrPort(s); err == nil {
		return withPort.Addr().Unmap().WithZone("")
	}
	addr, _ := netip.ParseAddr(strings.Trim(s, "[]"))
	return addr.Unmap().WithZone("")
}

// Client returns the address behind a request from peer. Each proxy appends
// the address it saw, so the first untrusted one from the right is the client
// and all to its left is hearsay.
//
// Only the named header is read. A proxy passes on untouched the headers that
// it does not set, so a client could forge any other.
func (p Proxies) Client(peer netip.Addr, h http.Header, name string) netip.Addr {
	hops := strings.Split(strings.Join(h.Values(name), ","), ",")
	for _, hop := range slices.Backward(hops) {
		if strings.EqualFold(name, "Forwarded") {
			hop = forwardedFor(hop)
		}
		addr := Address(strings.TrimSpace(hop))
		if !p.Trusts(peer) || !addr.IsValid() {
			break
		}
		peer = addr
	}
	return peer
}

// forwardedFor returns the "for" parameter of an RFC 7239 element.
func forwardedFor(element string) string {
	for pair := range strings.SplitSeq(element, ";") {
		if name, value, _ := strings.Cut(strings.TrimSpace(pair), "="); strings.EqualFold(name, "for") {
			return strings.Trim(value, `"`)
		}
	}
	return ""
}
