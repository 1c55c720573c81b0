package ingress

import (
	"io"
	"net"
	"net/netip"
	"strings"
	"testing"
	"testing/iotest"
)

type readOnly struct {
	net.Conn
	r io.Reader
}

func (c readOnly) Read(b []byte) (int, error) { return c.r.Read(b) }

func TestSniffLosesNoByteHoweverTheyArrive(t *testing.T) {
	const proxy, v2 = "10.0.0.1", "\r\n\r\n\x00\r\nQUIT\n"
	long := strings.Repeat("x", 5000)
	for _, c := range []struct {
		header, rest string
		client       string // "" if it is refused
		http         bool
	}{
		{"", "MG" + long, proxy, false},
		{"", "POST / " + long, proxy, true},
		{"", "POSTER", proxy, false},
		{"PROXY TCP6 2001:db8::7 2001:db8::1 1 2\r\n", "GET /" + long, "2001:db8::7", true},
		{"PROXY UNKNOWN\r\n", "MG", proxy, false},
		{v2 + "\x20\x00\x00\x00", "MG", proxy, false}, // a health check
		{v2 + "\x21\x11\x00\x10\xCB\x00\x71\x07\xC0\x00\x02\x01\x00\x01\x00\x02\x04\x00\x01\x00", "MG" + long, "203.0.113.7", false},
		{"PROXY ", long, "", false},
		{"PROXY TCP4 nonsense\r\n", "MG", "", false},
		{"", "\x16\x03\x01", "", false},
	} {
		for _, arrive := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader} {
			in := &Conn{Conn: readOnly{r: arrive(strings.NewReader(c.header + c.rest))}, Client: Address(proxy)}
			if err := in.Sniff(Proxies{netip.MustParsePrefix("10.0.0.0/8")}, nil); err != nil || c.client == "" {
				if (err != nil) != (c.client == "") {
					t.Errorf("%.50q: the error is %v", c.header+c.rest, err)
				}
				continue
			}
			if rest, _ := io.ReadAll(in); string(rest) != c.rest || in.HTTP != c.http || in.Client.String() != c.client {
				t.Errorf("%.50q: client %v, HTTP %t, then %d bytes", c.header+c.rest, in.Client, in.HTTP, len(rest))
			}
		}
	}
}
