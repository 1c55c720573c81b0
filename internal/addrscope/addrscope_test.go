package addrscope

import (
	"net/netip"
	"strings"
	"testing"
)

func TestScopes(t *testing.T) {
	for want, addrs := range map[Scope]string{
		Unusable: `0.0.0.0 0.1.2.3 169.254.7.7 224.0.0.9 240.0.0.1 255.255.255.255 192.0.0.8 :: fe80::1 fec0::1 ff02::1
			::ffff:169.254.7.7 ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b::127.0.0.1 64:ff9b:1::1 2002:a00:1::1 2001::1 2001:db8::1%eth0`,
		Loopback: `127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1`,
		Private:  `10.0.0.1 172.16.0.1 192.168.0.1 100.64.0.1 100.127.255.255 198.18.0.1 fd00::1 ::ffff:10.0.0.1 ::ffff:100.64.0.1`,
		Public:   `203.0.113.1 100.128.0.1 172.32.0.1 2001:db8::1 ::ffff:203.0.113.1 64:ff9b::203.0.113.1 2002:cb00:7101::1`,
	} {
		for addr := range strings.FieldsSeq(addrs) {
			if got := Of(netip.MustParseAddr(addr)); got != want {
				t.Errorf("%s is of scope %d, not %d", addr, got, want)
			}
		}
	}
	if Of(netip.Addr{}) != Unusable {
		t.Error("no address is usable")
	}
}
