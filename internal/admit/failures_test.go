package admit

import (
	"net/netip"
	"testing"
	"time"
)

func TestFailuresAreCountedBySubscriberAndForgotten(t *testing.T) {
	var f Failures
	now := time.Hour
	for range 1000 {
		f.Add(netip.MustParseAddr("2001:db8::1"), now)
		f.Add(netip.Addr{}, now)
	}
	for addr, want := range map[netip.Addr]time.Duration{
		netip.MustParseAddr("2001:db8::2"): 50 * time.Millisecond, netip.MustParseAddr("2001:db8:1::1"): 0, {}: 0,
	} {
		if got := f.Wait(addr, now); got != want {
			t.Errorf("%v waits %v, want %v", addr, got, want)
		}
	}
	for addr := netip.MustParseAddr("10.0.0.0"); now < time.Hour+time.Minute; now += time.Millisecond {
		addr = addr.Next()
		if f.Add(addr, now); len(f.byAddress) > 200 {
			t.Fatalf("%d addresses are remembered", len(f.byAddress))
		}
	}
}
