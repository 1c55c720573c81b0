// Package udpdial finds the address of a host at which a UDP server answers.
// UDP has no refusal to go by, so the addresses race, as in RFC 8305.
package udpdial

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"time"
)

const (
	// headStart is how long an address is tried before the next joins in.
	headStart = 250 * time.Millisecond
	// maxPerFamily bounds how many IPv4, and how many IPv6, addresses are tried.
	maxPerFamily = 2
)

// A Handshake opens a connection to one address. It owns socket, and closes it
// if it fails.
type Handshake func(ctx context.Context, socket net.PacketConn, to *net.UDPAddr) (net.Conn, error)

// Dial returns the first connection that handshake opens to an address of the
// host. Each try has a socket from listen or, if that is nil, from the system.
func Dial(ctx context.Context, host, port string, listen func() (net.PacketConn, error), handshake Handshake) (net.Conn, error) {
	addrs, err := resolve(ctx, host, port)
	if err != nil {
		return nil, err
	}
	if listen == nil {
		listen = func() (net.PacketConn, error) { return net.ListenPacket("udp", ":0") }
	}
	return race(ctx, addrs, func(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
		socket, err := listen()
		if err != nil {
			return nil, err
		}
		return handshake(ctx, socket, net.UDPAddrFromAddrPort(to))
	})
}

func resolve(ctx context.Context, host, port string) ([]netip.AddrPort, error) {
	number, err := net.DefaultResolver.LookupPort(ctx, "udp", port)
	if err != nil || number == 0 {
		return nil, fmt.Errorf("%q is no port; write host:port", port)
	}
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return nil, err
	}
	var addrs []netip.AddrPort
	taken := map[bool]int{}
	for _, ip := range ips {
		ip = ip.Unmap()
		if taken[ip.Is4()]++; taken[ip.Is4()] <= maxPerFamily {
			addrs = append(addrs, netip.AddrPortFrom(ip, uint16(number)))
		}
	}
	return addrs, nil
}

func race(ctx context.Context, addrs []netip.AddrPort, try func(context.Context, netip.AddrPort) (net.Conn, error)) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type result struct {
		conn net.Conn
		err  error
	}
	results := make(chan result, len(addrs))
	for i, addr := range addrs {
		go func() {
			select {
			case <-time.After(time.Duration(i) * headStart):
				conn, err := try(ctx, addr)
				results <- result{conn, err}
			case <-ctx.Done():
				results <- result{nil, ctx.Err()}
			}
		}()
	}
	var winner net.Conn
	var failure error
	for range addrs {
		switch r := <-results; {
		case r.err != nil:
			failure = cmp.Or(failure, r.err)
		case winner == nil:
			winner = r.conn
			cancel()
		default:
			_ = r.conn.Close()
		}
	}
	if winner == nil {
		return nil, failure
	}
	return winner, nil
}
