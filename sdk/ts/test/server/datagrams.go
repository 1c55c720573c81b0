package main

import (
	"context"
	"crypto/tls"
	"encoding/hex"
	"net"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/transport/quic"
)

// serveDatagrams serves the lane and WebTransport, each on a UDP port of its
// own. It returns the address of the latter and the hash of its certificate.
func serveDatagrams(ctx context.Context, srv *evenstep.Server) (address, hash string, _ error) {
	packets, err := new(net.ListenConfig).ListenPacket(ctx, "udp", "127.0.0.1:0")
	if err != nil {
		return "", "", err
	}
	if err := srv.ServeLane(packets); err != nil {
		return "", "", err
	}
	certificate, sum, err := quic.DevCertificate()
	if err != nil {
		return "", "", err
	}
	ln, err := quic.Listen("127.0.0.1:0", quic.Config{TLS: &tls.Config{Certificates: []tls.Certificate{certificate}}})
	if err != nil {
		return "", "", err
	}
	go func() { _ = srv.Serve(ctx, ln) }() // The TCP listener reports how the drain went.
	return ln.Addr().String(), hex.EncodeToString(sum[:]), nil
}
