// Package transport is what an optional transport's net.Conn may add, for the
// server and the client to find by type assertion.
package transport

import (
	"context"
	"net/http"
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
