package wire

import (
	"context"
	"crypto/tls"
	"net"
	"net/url"
	"time"
)

// Quality is how a session's link is doing, as one end sees it.
type Quality struct {
	// RTT is the lane's smoothed round trip, or else the newest heartbeat's.
	RTT time.Duration
	// Loss is the recent share of this end's datagrams that were lost; 0
	// without a lane.
	Loss float64
	// Lane is true while realtime and soft messages travel as datagrams.
	Lane bool
	// Weak is true while the link is slow, lossy or silent. Soft messages then
	// leave less often.
	Weak bool
}

// A Dialer opens a client's connection on a transport that is not built in.
// config is the client's TLS configuration, and may be nil.
type Dialer func(ctx context.Context, u *url.URL, config *tls.Config) (net.Conn, error)
