package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evenstep/evenstep/internal/ingress"
	"github.com/evenstep/evenstep/netsim"
)

type proxyConfig struct {
	listen, to             string
	profile                netsim.Profile
	seed                   uint64
	separate               bool
	maxClients, maxSockets int
	idle, statsEvery       time.Duration
	rebindEvery, moveEvery time.Duration
}

// A proxy joins real sockets to both ends of an in-memory link:
//
//	client ⇄ proxy's port ⇄ netsim.Link ⇄ a socket per flow ⇄ server
type proxy struct {
	proxyConfig
	server netip.AddrPort
	tcp    *net.TCPListener
	udp    *net.UDPConn
	out    io.Writer // written by run's goroutine alone
	tasks  sync.WaitGroup

	serverErrors atomic.Int64 // dials and datagrams that the server's host turned away
	clientErrors atomic.Int64 // accepts, reads and writes that failed on the proxy's port
	orphans      atomic.Int64 // datagrams whose flow ended while they crossed

	mu       sync.Mutex
	clients  map[clientKey]*proxyClient
	flows    map[*flow]struct{}
	links    uint64 // made so far
	refused  int64  // connections and datagrams beyond a cap
	expired  int64  // flows
	up, down tally  // of links that are gone
	closed   bool
}

// A clientKey has only an IP address, unless links are separate.
type clientKey struct {
	network string
	addr    netip.AddrPort
}

// A proxyClient has a network to itself, so nothing of it stays when it goes.
type proxyClient struct {
	key      clientKey
	link     *netsim.Link
	listener net.Listener
	packets  net.PacketConn

	// Guarded by proxy.mu.
	flows    int
	lastFlow time.Time                   // when one last ended
	bySource map[netip.AddrPort]*udpFlow // the real address
	byLink   map[netip.AddrPort]*udpFlow // the address on the link
}

// A flow is the life of one real socket. Ending ctx closes that socket.
type flow struct {
	client *proxyClient
	ctx    context.Context
	cancel context.CancelFunc
	used   atomic.Pointer[time.Time]
}

func (f *flow) touch() { f.used.Store(new(time.Now())) }

func openProxy(config proxyConfig, out io.Writer) (*proxy, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	to, err := net.ResolveTCPAddr("tcp", config.to)
	if err != nil {
		return nil, fmt.Errorf("--to: %w", err)
	}
	if to.Port == 0 || to.IP == nil || to.IP.IsUnspecified() {
		return nil, fmt.Errorf("--to is %q; give a host and a port, as in 127.0.0.1:7470", config.to)
	}
	listen, err := net.ResolveTCPAddr("tcp", config.listen)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	everywhere := listen.IP == nil || listen.IP.IsUnspecified()
	if to.Port == listen.Port && (to.IP.Equal(listen.IP) || everywhere && isOwnAddress(to.IP)) {
		return nil, fmt.Errorf("--to %s is the proxy itself; give --listen another port", config.to)
	}
	p := &proxy{
		proxyConfig: config, server: unmapped(to.AddrPort()), out: out,
		clients: map[clientKey]*proxyClient{}, flows: map[*flow]struct{}{},
	}
	if p.tcp, p.udp, err = listenOnBoth(listen); err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	return p, nil
}

func isOwnAddress(ip net.IP) bool {
	addrs, _ := net.InterfaceAddrs() // without them, the caps still end a loop
	for _, addr := range addrs {
		if own, ok := addr.(*net.IPNet); ok && own.IP.Equal(ip) {
			return true
		}
	}
	return ip.IsLoopback()
}

func listenOnBoth(addr *net.TCPAddr) (*net.TCPListener, *net.UDPConn, error) {
	tcp, packets, err := ingress.Listen(context.Background(), addr.String())
	if err != nil {
		return nil, nil, err
	}
	udp := packets.(*net.UDPConn)
	_ = udp.SetReadBuffer(4 << 20) // so that bursts meet the link's queue, not the kernel's; it may grant less
	return tcp.(*net.TCPListener), udp, nil
}

func unmapped(addr netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(addr.Addr().Unmap(), addr.Port())
}

// run serves until ctx ends, and returns when every socket is closed.
func (p *proxy) run(ctx context.Context) {
	fmt.Fprintf(p.out, "listening on %s (TCP and UDP), forwarding to %s\n", p.tcp.Addr(), p.server)
	p.tasks.Go(p.acceptClients)
	p.tasks.Go(p.readClients)

	// A period of 0 gives a nil channel, which never fires.
	sweep, stats := time.Tick(min(p.idle/4, time.Second)), time.Tick(p.statsEvery)
	rebind, move := time.Tick(p.rebindEvery), time.Tick(p.moveEvery)
	for {
		select {
		case now := <-sweep:
			p.expire(now)
		case <-stats:
			fmt.Fprintln(p.out, p.report())
		case <-rebind:
			p.rebind()
		case <-move:
			p.move()
		case <-ctx.Done():
			p.close()
			fmt.Fprintln(p.out, p.report())
			return
		}
	}
}

func (p *proxy) close() {
	_, _ = p.tcp.Close(), p.udp.Close()
	p.mu.Lock()
	p.closed = true
	for f := range p.flows {
		f.cancel()
	}
	for _, c := range p.clients {
		p.retire(c)
	}
	p.mu.Unlock()
	p.tasks.Wait()
}

func (p *proxy) keyOf(network string, source netip.AddrPort) clientKey {
	if p.separate {
		return clientKey{network, source}
	}
	return clientKey{addr: netip.AddrPortFrom(source.Addr(), 0)}
}

// admit starts a flow, and its client's link if need be. It returns nil at a
// cap. The caller holds p.mu, and must end the flow.
func (p *proxy) admit(key clientKey) *flow {
	if p.closed {
		return nil
	}
	c := p.clients[key]
	if len(p.flows) >= p.maxSockets || c == nil && len(p.clients) >= p.maxClients {
		p.refused++
		return nil
	}
	if c == nil {
		c = p.addClient(key)
	}
	f := &flow{client: c}
	f.ctx, f.cancel = context.WithCancel(context.Background())
	f.touch()
	p.flows[f] = struct{}{}
	c.flows++
	return f
}

func (p *proxy) addClient(key clientKey) *proxyClient {
	network := netsim.New(p.seed + p.links)
	p.links++
	c := &proxyClient{
		key: key, link: network.Link(p.profile), listener: network.Listen(), packets: network.ListenPacket(),
		bySource: map[netip.AddrPort]*udpFlow{}, byLink: map[netip.AddrPort]*udpFlow{},
	}
	p.clients[key] = c
	p.tasks.Go(func() { p.acceptLink(c) })
	p.tasks.Go(func() { p.readLink(c) })
	return c
}

// end keeps a shared link after its last flow, so that a client that reconnects
// finds the same outage and the same place in the trace.
func (p *proxy) end(f *flow) {
	f.cancel()
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.flows, f)
	c := f.client
	c.flows--
	c.lastFlow = time.Now()
	if c.flows == 0 && p.separate && !p.closed {
		p.retire(c)
	}
}

func (p *proxy) retire(c *proxyClient) {
	delete(p.clients, c.key)
	_, _ = c.listener.Close(), c.packets.Close()
	c.link.Cut()
	c.link.Silence(netsim.Both) // frees the datagrams on their way
	stats := c.link.Stats()
	p.up.add(stats.Up)
	p.down.add(stats.Down)
}

func (p *proxy) expire(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for f := range p.flows {
		if f.ctx.Err() == nil && now.Sub(*f.used.Load()) >= p.idle {
			f.cancel()
			p.expired++
		}
	}
	for _, c := range p.clients {
		if c.flows == 0 && now.Sub(c.lastFlow) >= p.idle {
			p.retire(c)
		}
	}
}

// move cannot change the IP address that the server sees, only the ports.
func (p *proxy) move() {
	p.rebind()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.clients {
		c.link.Abandon()
	}
}
