// Package netsim is a network in memory that is as bad as a test asks for:
// delay, jitter, loss, duplication, reordering, narrow or recorded capacity,
// cuts, outages and address changes, for streams and for datagrams.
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
	ipv6 bool

	mu        sync.Mutex // taken after a link's lock, never before
	links     uint32
	moves     uint32
	routes    map[netip.Addr]*Link // every address that a link has had
	listens   int
	listeners []*listener     // the open ones, oldest first
	sockets   []*serverSocket // likewise
}

// New returns an empty network. The same seed gives the same delays, provided
// that links are made, and each link's connections dialled, in the same order.
func New(seed uint64) *Network {
	return &Network{seed: seed, routes: map[netip.Addr]*Link{}}
}

// NewIPv6 is [New] for a network that has only IPv6 addresses. Each link has a
// /64 of its own.
func NewIPv6(seed uint64) *Network {
	n := New(seed)
	n.ipv6 = true
	return n
}

// Listen opens a listener, which takes all new connections until it closes or
// a newer one opens. A test restarts its server by listening again.
func (n *Network) Listen() net.Listener {
	n.mu.Lock()
	defer n.mu.Unlock()
	ln := &listener{network: n, addr: tcpAddr(n.serverIP(), n.listens)}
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

	l := &Link{network: n, id: id, ip: n.clientIP(homeBlock + id)}
	l.up.loss.rand, l.down.loss.rand = l.newRand(datagramStream|uint64(Up)), l.newRand(datagramStream|uint64(Down))
	l.SetProfile(p)

	n.mu.Lock()
	defer n.mu.Unlock()
	n.routes[l.ip] = l
	return l
}

// readdress gives l an address that no link has had.
func (n *Network) readdress(l *Link) netip.Addr {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.moves++
	ip := n.clientIP(carrierBlock + n.moves)
	n.routes[ip] = l
	return ip
}

// route returns nil if no link ever had that address.
func (n *Network) route(ip netip.Addr) *Link {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.routes[ip]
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
