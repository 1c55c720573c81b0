package evenstep_test

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/netip"
	"testing"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/wire"
)

const claimed = "203.0.113.7"

var (
	proxyV1 = []byte("PROXY TCP4 " + claimed + " 192.0.2.1 40000 7470\r\n")
	proxyV2 = []byte("\r\n\r\n\x00\r\nQUIT\n\x21\x11\x00\x0C\xCB\x00\x71\x07\xC0\x00\x02\x01\x9C\x40\x1D\x2E")

	// simulatedProxies are all the addresses that netsim gives out.
	simulatedProxies = []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}
	otherProxies     = []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}
)

// A proxyCase is one way for a connection to claim an address.
type proxyCase struct {
	name             string
	preamble         []byte
	split, webSocket bool
	header, config   string // the HTTP header that is sent, and Config.ForwardedHeader
}

func TestOnlyATrustedProxySetsTheClientsAddress(t *testing.T) {
	for _, c := range []proxyCase{
		{name: "PROXY v1", preamble: proxyV1},
		{name: "PROXY v1 split", preamble: proxyV1, split: true},
		{name: "PROXY v2", preamble: proxyV2},
		{name: "PROXY v2 split", preamble: proxyV2, split: true},
		{name: "PROXY before WebSocket", preamble: proxyV2, webSocket: true, header: "X-Forwarded-For: 198.51.100.1"},
		{name: "X-Forwarded-For", webSocket: true, header: "X-Forwarded-For: 198.51.100.1, " + claimed + ", 10.9.9.9"},
		{name: "Forwarded", webSocket: true, header: "Forwarded: for=" + claimed + "\r\nX-Forwarded-For: 198.51.100.1", config: "Forwarded"},
		{name: "X-Real-IP", webSocket: true, header: "X-Real-IP: " + claimed, config: "X-Real-IP"},
	} {
		for _, trusted := range []bool{true, false} {
			for _, secure := range []bool{true, false} {
				t.Run(fmt.Sprintf("%s trusted=%t TLS=%t", c.name, trusted, secure), func(t *testing.T) {
					simulate(t, func(t *testing.T) { c.check(t, trusted, secure) })
				})
			}
		}
	}
}

func (c proxyCase) check(t *testing.T, trusted, secure bool) {
	serverTLS, clientTLS := newTLS(t)
	config := evenstep.Config{TLS: serverTLS, AllowPlaintext: true, TrustedProxies: otherProxies, ForwardedHeader: c.config}
	if trusted {
		config.TrustedProxies = simulatedProxies
	}
	r := newRig(t, config)
	p := r.peer()
	want := claimed
	if !trusted {
		want = p.conn.LocalAddr().(*net.TCPAddr).IP.String()
	}
	if !trusted && c.preamble != nil {
		p.write(c.preamble)
		if _, err := p.next(); err == nil {
			t.Error("the server answered")
		}
		r.wantLog("outside Config.TrustedProxies")
		return
	}
	if c.split {
		p.trickle(c.preamble)
	} else {
		p.write(c.preamble)
	}
	if secure {
		p.conn = tls.Client(p.conn, clientTLS)
	}
	opening := append(hello(), loginAs("ann")...)
	if c.webSocket {
		wantEqual(t, "status", p.upgrade(c.header), 101)
		opening = wsMessage(wsBinary, opening)
	}
	p.write(opening)
	settle()
	if r.srv.Session("ann") == nil {
		t.Fatal("no session")
	}
	wantEqual(t, "address", r.srv.Session("ann").Addr().String(), want)
}

func TestCapPerAddressCountsClientsAndNotTheirProxy(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{TrustedProxies: simulatedProxies, Limits: evenstep.Limits{ConnectionsPerAddress: 1}})
		proxy := r.link()
		via := func(address string) *peer {
			p := r.peerOn(proxy)
			p.write([]byte("PROXY TCP4 "+address+" 192.0.2.1 40000 7470\r\n"), ping("in"))
			return p
		}
		via("203.0.113.1").wantPong("in")
		via("203.0.113.2").wantPong("in")
		via("203.0.113.1").wantClose(wire.ErrServerFull, false)
	})
}
