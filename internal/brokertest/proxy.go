package brokertest

import (
	"context"
	"net"
	"sync"
	"testing"
)

// A Link is a TCP proxy that can be cut. It is safe for concurrent use.
type Link struct {
	addr     string
	up, down gate
}

// Proxy forwards connections to addr, a host:port, until the test ends.
func Proxy(t testing.TB, addr string) *Link {
	t.Helper()
	l := listen(t)
	p := &Link{addr: l.Addr().String()}
	// It outlasts t.Context, so that what was opened through it can close.
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for {
			near, err := l.Accept()
			if err != nil {
				return
			}
			running.Go(func() { p.serve(ctx, near, addr) })
		}
	})
	t.Cleanup(func() {
		l.Close()
		cancel()
		running.Wait()
	})
	return p
}

// Addr returns the proxy's host:port.
func (p *Link) Addr() string { return p.addr }

// URL returns the proxy's address, for broker.Config.
func (p *Link) URL() string { return "nats://" + p.addr }

// Cut lets nothing through, and tells neither end, not even of a close.
func (p *Link) Cut() {
	p.up.shut()
	p.down.shut()
}

// CutReplies is Cut for what the server sends, so that writes are made but never
// acknowledged.
func (p *Link) CutReplies() { p.down.shut() }

// Heal ends a cut. What was sent meanwhile arrives late, as TCP would have it.
func (p *Link) Heal() {
	p.up.open()
	p.down.open()
}

func (p *Link) serve(ctx context.Context, near net.Conn, addr string) {
	defer near.Close()
	p.up.wait(ctx)
	far, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return
	}
	hangUp := func() {
		near.Close()
		far.Close()
	}
	defer context.AfterFunc(ctx, hangUp)()
	var both sync.WaitGroup
	both.Go(func() { p.up.copy(ctx, far, near); hangUp() })
	both.Go(func() { p.down.copy(ctx, near, far); hangUp() })
	both.Wait()
}

// A gate is one direction of a Link.
type gate struct {
	mu sync.Mutex
	// opened is nil while the gate is open.
	opened chan struct{}
}

func (g *gate) shut() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.opened == nil {
		g.opened = make(chan struct{})
	}
}

func (g *gate) open() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.opened != nil {
		close(g.opened)
		g.opened = nil
	}
}

func (g *gate) wait(ctx context.Context) {
	g.mu.Lock()
	opened := g.opened
	g.mu.Unlock()
	if opened != nil {
		select {
		case <-opened:
		case <-ctx.Done():
		}
	}
}

func (g *gate) copy(ctx context.Context, to, from net.Conn) {
	buf := make([]byte, 32<<10)
	for {
		n, err := from.Read(buf)
		g.wait(ctx)
		if _, failed := to.Write(buf[:n]); failed != nil || err != nil {
			return
		}
	}
}
