// Package transport is what an optional transport's net.Conn may add, for the
// server and the client to find by type assertion.
package transport

import (
	"context"
	"net/http"
	"net/netip"
)

// Described is a connection that is not plain TCP.
type Described interface {
	// Transport returns a constant name for metrics, such as "quic", and
	// whether the transport encrypts by itself.
	Transport() (name string, encrypted bool)
}

// FromPage is a connection that a browser's request opened, whose origin must
// be checked.
type FromPage interface {
	Request() *http.Request
}

// Datagrams is a connection that can carry the lane beside its stream.
type Datagrams interface {
	// SendDatagram takes up to 1,150 bytes, which it does not keep. It never
	// blocks, and drops what it cannot send.
	SendDatagram(b []byte)
	// ReceiveDatagram fails once the connection is closed.
	ReceiveDatagram(ctx context.Context) ([]byte, error)
}

// A Carrier makes a connection's datagrams a lane's carrier.
type Carrier struct{ Datagrams }

// Carry implements lane.Carrier. The connection knows its peer.
func (c *Carrier) Carry(packet []byte, _ netip.AddrPort) { c.SendDatagram(packet) }

// Serve passes datagrams to receive until the connection is closed.
func (c *Carrier) Serve(receive func(packet []byte)) {
	for {
		packet, err := c.ReceiveDatagram(context.Background())
		if err != nil {
			return
		}
		receive(packet)
	}
}
