// Package netsim is a network in memory that is as bad as a test asks for:
// delay, jitter, loss, narrow or recorded capacity, cuts and silence.
//
// It runs on real time, or on virtual time inside a [testing/synctest] bubble,
// where a blocked Read, Write, Accept or Dial is durably blocked. Create the
// network inside the bubble. No goroutine outlives a call.
//
// The package imports only the standard library.
package netsim

import (
	"net"
	"net/netip"
	"slices"
	"sync"
)

// A Network joins clients' links to a server's listeners. It is safe for
// concurrent use, as is everything that it returns.
type Network struct {
	seed uint64

	mu        sync.Mutex // taken after a link's lock, never before
	links     uint32
	listens   int
	listeners []*listener // the open ones, oldest first
}

// New returns an empty network. The same seed gives the same delays, provided
// that links are made, and each link's connections dialled, in the same order.
func New(seed uint64) *Network {
	return &Network{seed: seed}
}

// Listen opens a listener, which takes all new connections until it closes or
// a newer one opens. A test restarts its server by listening again.
func (n *Network) Listen() net.Listener {
	n.mu.Lock()
	defer n.mu.Unlock()
	ln := &listener{network: n, addr: tcpAddr(serverIP, n.listens)}
	ln.changed.L = &n.mu
	n.listens++
	n.listeners = append(n.listeners, ln)
	return ln
}

// Link adds one client's path to the server, with an IP address of its own.
// It panics if p is out of range.
func (n *Network) Link(p Profile) *Link {
	n.mu.Lock()
	n.links++
	id := n.links
	n.mu.Unlock()

	l := &Link{network: n, id: id, ip: netip.AddrFrom4([4]byte{10, byte(id >> 16), byte(id >> 8), byte(id)})}
	l.SetProfile(p)
	return l
}

// newestListener returns nil if none is open.
func (n *Network) newestListener() *listener {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.listeners) == 0 {
		return nil
	}
	return n.listeners[len(n.listeners)-1]
}

// serverIP is reserved for documentation (RFC 5737), so it names no real host.
var serverIP = netip.AddrFrom4([4]byte{192, 0, 2, 1})

// tcpAddr gives the nth port of the dynamic range (RFC 6335).
func tcpAddr(ip netip.Addr, nth int) *net.TCPAddr {
	const first, count = 49152, 16384
	return &net.TCPAddr{IP: ip.AsSlice(), Port: first + nth%count}
}

type listener struct {
	network *Network
	addr    *net.TCPAddr

	// Guarded by network.mu.
	changed sync.Cond
	backlog []*conn
	closed  bool
}

func (ln *listener) Addr() net.Addr { return ln.addr }

func (ln *listener) Accept() (net.Conn, error) {
	ln.network.mu.Lock()
	defer ln.network.mu.Unlock()
	for len(ln.backlog) == 0 {
		if ln.closed {
			return nil, &net.OpError{Op: "accept", Net: "tcp", Addr: ln.addr, Err: net.ErrClosed}
		}
		ln.changed.Wait()
	}
	c := ln.backlog[0]
	ln.backlog[0] = nil
	ln.backlog = ln.backlog[1:]
	return c, nil
}

// Close also closes the connections that were never accepted.
func (ln *listener) Close() error {
	n := ln.network
	n.mu.Lock()
	if ln.closed {
		n.mu.Unlock()
		return &net.OpError{Op: "close", Net: "tcp", Addr: ln.addr, Err: net.ErrClosed}
	}
	ln.closed = true
	n.listeners = slices.DeleteFunc(n.listeners, func(other *listener) bool { return other == ln })
	backlog := ln.backlog
	ln.backlog = nil
	ln.changed.Broadcast()
	n.mu.Unlock()

	for _, c := range backlog {
		_ = c.Close() // fails only the second time, and nobody else has c
	}
	return nil
}

// offer queues c for Accept, unless the listener has closed.
func (ln *listener) offer(c *conn) bool {
	ln.network.mu.Lock()
	defer ln.network.mu.Unlock()
	if ln.closed {
		return false
	}
	ln.backlog = append(ln.backlog, c)
	ln.changed.Signal()
	return true
}
