package ingress

import (
	"net/http"
	"net/netip"
	"testing"
)

func TestClientIsTheFirstUntrustedHopFromTheRight(t *testing.T) {
	proxies := Proxies{netip.MustParsePrefix("10.0.0.0/8")}
	const list = "X-Forwarded-For"
	for _, c := range []struct {
		peer, name string
		lines      []string
		want       string
	}{
		{"192.0.2.1:80", list, []string{"203.0.113.7"}, "192.0.2.1"},
		{"10.0.0.1:80", list, nil, "10.0.0.1"},
		{"[::ffff:10.0.0.1]:80", list, []string{"203.0.113.7:999"}, "203.0.113.7"},
		{"10.0.0.1:80", list, []string{"198.51.100.1", "203.0.113.7, 10.0.0.2"}, "203.0.113.7"},
		{"10.0.0.1:80", list, []string{"10.0.0.3, 203.0.113.7"}, "203.0.113.7"},
		{"10.0.0.1:80", list, []string{"198.51.100.1, unknown"}, "10.0.0.1"},
		{"10.0.0.1:80", "Forwarded", []string{`for=198.51.100.1, proto=https;For="[2001:db8::7]:999"`}, "2001:db8::7"},
		{"10.0.0.1:80", "Forwarded", []string{"for=198.51.100.1, for=_hidden"}, "10.0.0.1"},
	} {
		if got := proxies.Client(Address(c.peer), http.Header{c.name: c.lines}, c.name); got.String() != c.want {
			t.Errorf("%s with %s %q: got %v, want %s", c.peer, c.name, c.lines, got, c.want)
		}
	}
}
