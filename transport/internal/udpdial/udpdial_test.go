package udpdial

import (
	"context"
	"net"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"
)

func TestASilentAddressDelaysTheNextOnlyByItsHeadStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silent, live := netip.MustParseAddrPort("[::1]:1"), netip.MustParseAddrPort("127.0.0.1:1")
		want, _ := net.Pipe()
		start := time.Now()
		got, err := race(t.Context(), []netip.AddrPort{silent, live}, func(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
			if to == live {
				return want, nil
			}
			<-ctx.Done()
			return nil, ctx.Err()
		})
		if got != want || err != nil || time.Since(start) != headStart {
			t.Fatalf("got %v, %v after %v", got, err, time.Since(start))
		}
	})
}
