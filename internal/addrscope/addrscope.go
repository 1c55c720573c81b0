// Package addrscope says how far an IP address reaches, so that one named by a
// stranger can be refused. It follows IANA's special-purpose registries
// (RFC 6890) and does no I/O.
package addrscope

import (
	"net/netip"
	"slices"
)

// A Scope is a kind of address.
type Scope uint8

const (
	// Unusable is unspecified, link-local, multicast, broadcast or reserved.
	Unusable Scope = iota
	// Loopback is this machine.
	Loopback
	// Private is behind a NAT, a carrier's included.
	Private
	// Public is the rest.
	Public
)

var (
	nat64     = netip.MustParsePrefix("64:ff9b::/96")
	sixToFour = netip.MustParsePrefix("2002::/16")
	global6   = netip.MustParsePrefix("2000::/3")
	reserved  = prefixes("0.0.0.0/8", "192.0.0.0/24", "240.0.0.0/4", "2001::/32")
	private   = prefixes("100.64.0.0/10", "198.18.0.0/15")
)

// Of returns the scope of a. An IPv6 address that stands for an IPv4 one is
// never of wider scope than that.
func Of(a netip.Addr) Scope {
	a = a.Unmap()
	within := func(p netip.Prefix) bool { return p.Contains(a) }
	switch b := a.As16(); {
	case !a.IsValid() || a.Zone() != "":
		return Unusable
	case a.IsLoopback():
		return Loopback
	case nat64.Contains(a):
		return translated(b[12:])
	case sixToFour.Contains(a):
		return translated(b[2:6])
	case !a.IsGlobalUnicast() || slices.ContainsFunc(reserved, within):
		return Unusable
	case a.IsPrivate() || slices.ContainsFunc(private, within):
		return Private
	case a.Is6() && !global6.Contains(a):
		return Unusable
	}
	return Public
}

func translated(v4 []byte) Scope {
	if Of(netip.AddrFrom4([4]byte(v4))) == Public {
		return Public
	}
	return Unusable
}

func prefixes(texts ...string) (all []netip.Prefix) {
	for _, text := range texts {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}
