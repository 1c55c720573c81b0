//go:build !linux

package socket

import "net"

// A Poller gives each connection a reader of its own on this system.
type Poller struct{}

// Stream is [Bytes].
func (*Poller) Stream(conn net.Conn, early []byte) Stream { return Bytes(conn, early) }

// Close does nothing.
func (*Poller) Close() {}
