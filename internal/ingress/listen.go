package ingress

import (
	"context"
	"net"
)

// Listen opens a TCP address and the same UDP port.
func Listen(ctx context.Context, addr string) (net.Listener, net.PacketConn, error) {
	config := net.ListenConfig{KeepAlive: -1} // heartbeats do that work
	_, port, _ := net.SplitHostPort(addr)
	// A port that the system picks is free for TCP, and only probably for UDP.
	const tries = 10
	for try := 1; ; try++ {
		ln, err := config.Listen(ctx, "tcp", addr)
		if err != nil {
			return nil, nil, err
		}
		packets, err := config.ListenPacket(ctx, "udp", ln.Addr().String())
		if err == nil {
			return ln, packets, nil
		}
		_ = ln.Close()
		if port != "0" && port != "" || try == tries {
			return nil, nil, err
		}
	}
}
