package admit

import (
	"net/netip"
	"testing"

	"github.com/evenstep/evenstep/wire"
)

func TestGateCountsSubscribersAndTheTotal(t *testing.T) {
	g := Gate{Max: 5, MaxPerAddress: 1}
	var tickets []*Ticket
	for _, c := range []struct {
		addr string
		want *wire.Error
	}{
		{"192.0.2.1", nil}, {"192.0.2.1", errAddressFull},
		{"2001:db8::1", nil}, {"2001:db8::ffff:2", errAddressFull}, {"2001:db8:0:1::1", nil},
		{"no address", nil}, {"no address", nil},
		{"192.0.2.2", errFull},
	} {
		addr, _ := netip.ParseAddr(c.addr)
		ticket := g.Enter(addr)
		if tickets = append(tickets, ticket); ticket.Refusal != c.want {
			t.Errorf("%s: got %v, want %v", c.addr, ticket.Refusal, c.want)
		}
	}
	for _, ticket := range tickets {
		ticket.Leave()
		ticket.Leave()
	}
	if g.open != 0 || g.refusing != 0 || len(g.byAddress) != 0 {
		t.Errorf("after all have left: %d open, %d refusing, %v", g.open, g.refusing, g.byAddress)
	}
}

func TestRefusalsAreBoundedToo(t *testing.T) {
	g := Gate{MaxPerAddress: 1}
	var last *Ticket
	for range maxRefusing {
		last = g.Enter(netip.Addr{})
	}
	if g.Enter(netip.Addr{}) != nil {
		t.Error("one refusal too many was kept")
	}
	last.Leave()
	if g.Enter(netip.Addr{}) == nil {
		t.Error("a refusal's place was not given back")
	}
}
