package main

import (
	"errors"
	"net"
	"net/netip"
	"time"
)

// datagramBuffer holds any UDP payload.
const datagramBuffer = 64 << 10

// A udpFlow is one source port of a client, as a NAT would track it.
type udpFlow struct {
	*flow
	source netip.AddrPort
	near   net.Conn // the client's end of the link
	server *net.UDPConn
}

// readClients takes datagrams from clients to their links.
func (p *proxy) readClients() {
	buf := make([]byte, datagramBuffer)
	for {
		n, source, err := p.udp.ReadFromUDPAddrPort(buf)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			p.clientErrors.Add(1)
			time.Sleep(errorPause)
			continue
		}
		if f := p.flowFrom(unmapped(source)); f != nil {
			f.touch()
			if _, err := f.near.Write(buf[:n]); err != nil {
				p.orphans.Add(1)
			}
		}
	}
}

// flowFrom returns nil, having counted why, if source can have no flow.
func (p *proxy) flowFrom(source netip.AddrPort) *udpFlow {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := p.keyOf("udp", source)
	if c := p.clients[key]; c != nil {
		if f := c.bySource[source]; f != nil && f.ctx.Err() == nil {
			return f
		}
	}
	admitted := p.admit(key)
	if admitted == nil {
		return nil
	}
	f := &udpFlow{flow: admitted, source: source}
	if err := f.open(p.server); err != nil {
		p.serverErrors.Add(1)
		p.tasks.Go(func() { p.end(admitted) })
		return nil
	}
	f.client.bySource[source], f.client.byLink[f.linkAddr().AddrPort()] = f, f
	p.tasks.Go(func() { p.readServer(f) })
	p.tasks.Go(func() { p.writeClient(f) })
	p.tasks.Go(func() { p.closeWhenDone(f) })
	return f
}

func (f *udpFlow) open(server netip.AddrPort) (err error) {
	if f.near, err = f.client.link.Dial(f.ctx, "udp", ""); err != nil {
		return err
	}
	if f.server, err = net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(server)); err != nil {
		_ = f.near.Close()
	}
	return err
}

func (f *udpFlow) linkAddr() *net.UDPAddr { return f.near.LocalAddr().(*net.UDPAddr) }

func (p *proxy) closeWhenDone(f *udpFlow) {
	<-f.ctx.Done()
	p.mu.Lock()
	if f.client.bySource[f.source] == f {
		delete(f.client.bySource, f.source)
	}
	delete(f.client.byLink, f.linkAddr().AddrPort())
	p.mu.Unlock()
	_, _ = f.near.Close(), f.server.Close()
	p.end(f.flow)
}

// readLink takes datagrams from a link to the server.
func (p *proxy) readLink(c *proxyClient) {
	buf := make([]byte, datagramBuffer)
	for {
		n, from, err := c.packets.ReadFrom(buf)
		if err != nil {
			return
		}
		p.mu.Lock()
		f := c.byLink[from.(*net.UDPAddr).AddrPort()]
		p.mu.Unlock()
		if f == nil {
			p.orphans.Add(1)
		} else if _, err := f.server.Write(buf[:n]); errors.Is(err, net.ErrClosed) {
			p.orphans.Add(1)
		} else if err != nil {
			p.serverErrors.Add(1)
		}
	}
}

// readServer takes datagrams from the server to the link. It outlasts errors,
// which are how a socket reports that the server is down for now.
func (p *proxy) readServer(f *udpFlow) {
	buf, to := make([]byte, datagramBuffer), f.linkAddr()
	for {
		n, err := f.server.Read(buf)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			p.serverErrors.Add(1)
			continue
		}
		f.touch()
		if _, err := f.client.packets.WriteTo(buf[:n], to); err != nil {
			p.orphans.Add(1)
		}
	}
}

// writeClient takes datagrams from the link to the client.
func (p *proxy) writeClient(f *udpFlow) {
	buf := make([]byte, datagramBuffer)
	for {
		n, err := f.near.Read(buf)
		if err != nil {
			return
		}
		if _, err := p.udp.WriteToUDPAddrPort(buf[:n], f.source); err != nil && !errors.Is(err, net.ErrClosed) {
			p.clientErrors.Add(1)
		}
	}
}

// rebind forgets every UDP flow, so each client's next datagram reaches the
// server from a new port.
func (p *proxy) rebind() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.clients {
		for _, f := range c.bySource {
			f.cancel()
		}
	}
}
