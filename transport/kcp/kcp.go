// Package kcp carries a session's control connection over KCP, which resends
// sooner than TCP and pays for it in bandwidth.
//
// A server passes a listener from [Listen] to its Serve method. A Go client
// names [Dial] in its Dialers for the schemes "kcp" and "kcps". The package
// imports neither of them, and is the only one that links kcp-go.
//
// KCP itself cannot open or close a connection, so this package adds the few
// packets that do. docs/transports.md specifies them.
package kcp

import (
	"cmp"
	"fmt"
	"time"
)

const (
	// interval is KCP's clock. A write leaves at once unless another flush was
	// less than this long ago.
	interval = 10 * time.Millisecond
	// fastResend is how many later acknowledgements mark a segment as lost.
	fastResend = 2
	// receiveWindow bounds, in packets, what is held in order and out of order.
	receiveWindow = 128
)

// Config tunes one end of a connection.
type Config struct {
	// Window is how many packets may be in flight, from 1 to 128. KCP's
	// congestion control is off, so this alone bounds the rate and the queue
	// that a download builds. The default of 32 allows 3 Mbit/s at 100 ms.
	Window int
}

func (c Config) window() (int, error) {
	if c.Window < 0 || c.Window > receiveWindow {
		return 0, fmt.Errorf("kcp: Config.Window is %d; it must be from 1 to %d", c.Window, receiveWindow)
	}
	return cmp.Or(c.Window, 32), nil
}
