package udp

import (
	"net/netip"
	"testing"

	"golang.org/x/sys/unix"
)

// A dual-stack socket sees IPv4 clients at mapped addresses, and takes no other form back.
func TestAddressGoesBackInTheFormInWhichItCame(t *testing.T) {
	for text, wantSize := range map[string]uint32{
		"127.0.0.1:7470":          unix.SizeofSockaddrInet4,
		"[::ffff:127.0.0.1]:7470": unix.SizeofSockaddrInet6,
		"[fe80::1%3]:65535":       unix.SizeofSockaddrInet6,
	} {
		var name [unix.SizeofSockaddrInet6]byte
		addr := netip.MustParseAddrPort(text)
		if size := putName(&name, addr); size != wantSize || parseName(&name) != addr {
			t.Errorf("%v came back as %v, in %d bytes", addr, parseName(&name), size)
		}
	}
}
