package wire

import (
	"context"
	"crypto/tls"
	"net"
	"net/url"
)

// A Dialer opens a client's connection on a transport that is not built in.
// config is the client's TLS configuration, and may be nil.
type Dialer func(ctx context.Context, u *url.URL, config *tls.Config) (net.Conn, error)
