// Package quic carries sessions over QUIC and WebTransport, on one UDP port.
// One stream, which the client opens, is the control connection, and the
// transport's own datagrams are the lane.
//
// A server passes a listener from [Listen] to its Serve method. A Go client
// names [Dial] in its Dialers for the schemes "quic" and "https". The package
// imports neither of them, and is the only one that links quic-go.
package quic

import (
	"time"

	"github.com/quic-go/quic-go"
)

// alpn names raw QUIC in the TLS handshake. WebTransport is "h3".
const alpn = "evenstep/1"

// The transports' names in metrics.
const (
	nameQUIC         = "quic"
	nameWebTransport = "webtransport"
)

// noError is HTTP/3's code for an orderly close, which raw QUIC borrows. The
// reason travels in the stream.
const noError = 0x100

func settings() *quic.Config {
	return &quic.Config{
		InitialPacketSize:       1200,
		DisablePathMTUDiscovery: true,

		// Heartbeats decide when a peer is gone. These only keep QUIC from
		// deciding first.
		MaxIdleTimeout:  2 * time.Minute,
		KeepAlivePeriod: 30 * time.Second,

		InitialStreamReceiveWindow:     128 << 10,
		InitialConnectionReceiveWindow: 192 << 10,
		MaxStreamReceiveWindow:         1 << 20,
		MaxConnectionReceiveWindow:     1 << 20,

		// WebTransport needs its request and our stream. HTTP/3 needs three
		// one-way streams, and browsers may open a meaningless fourth.
		MaxIncomingStreams:    2,
		MaxIncomingUniStreams: 8,

		EnableDatagrams:                  true,
		EnableStreamResetPartialDelivery: true,
		RequireStreamCreditRelease:       true,
	}
}
