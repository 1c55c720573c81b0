package trunk

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// A cable carries the connections to one node, and can fail.
type cable struct {
	swallow     atomic.Bool
	connections atomic.Int32
	cut         func()
}

func (l *ledger) splice(t *testing.T, to *node) *cable {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	l.set(to.Self, listener.Addr().String(), to.Key())
	ctx, cut := context.WithCancel(context.Background())
	c := &cable{cut: cut}
	var wg sync.WaitGroup
	t.Cleanup(func() {
		cut()
		listener.Close()
		wg.Wait()
	})
	carry := func(from, to net.Conn) {
		defer to.Close()
		defer context.AfterFunc(ctx, func() { from.Close() })()
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			if !c.swallow.Load() {
				_, _ = to.Write(buffer[:n])
			}
		}
	}
	wg.Go(func() {
		for {
			in, err := listener.Accept()
			if err != nil {
				return
			}
			c.connections.Add(1)
			if ctx.Err() != nil {
				in.Close()
				continue
			}
			out, err := net.Dial("tcp", to.Addr())
			if err != nil {
				in.Close()
				continue
			}
			wg.Go(func() { carry(in, out) })
			wg.Go(func() { carry(out, in) })
		}
	})
	return c
}
