package netsim

import (
	"encoding/binary"
	"net"
	"net/netip"
)

// All addresses are private or reserved, so they name no real host.
const (
	homeBlock    = 10 << 24         // RFC 1918
	carrierBlock = 100<<24 | 64<<16 // RFC 6598
)

// The dynamic ports (RFC 6335).
const (
	firstPort = 49152
	portCount = 16384
)

// serverIP is reserved for documentation (RFC 5737 and 3849).
func (n *Network) serverIP() netip.Addr {
	if n.ipv6 {
		return netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 15: 1})
	}
	return netip.AddrFrom4([4]byte{192, 0, 2, 1})
}

func (n *Network) serverUDPAddr() *net.UDPAddr {
	return &net.UDPAddr{IP: n.serverIP().AsSlice(), Port: firstPort}
}

// clientIP makes host an IPv4 address, or the number of a /64.
func (n *Network) clientIP(host uint32) netip.Addr {
	ip := n.serverIP().As16()
	binary.BigEndian.PutUint32(ip[4:], host)
	if n.ipv6 {
		return netip.AddrFrom16(ip)
	}
	return netip.AddrFrom4([4]byte(ip[4:8]))
}

func nthPort(nth int) uint16 { return uint16(firstPort + nth%portCount) }

func tcpAddr(ip netip.Addr, nth int) *net.TCPAddr {
	return &net.TCPAddr{IP: ip.AsSlice(), Port: int(nthPort(nth))}
}
