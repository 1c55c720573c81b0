//go:build !linux

package trunk

import "net"

func withRawCalls(c net.Conn) net.Conn { return c }
