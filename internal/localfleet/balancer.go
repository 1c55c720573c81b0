package localfleet

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

const (
	dialTimeout = 2 * time.Second
	// acceptPause follows a failure to accept, as when there are too many open files.
	acceptPause = 50 * time.Millisecond
)

// A balancer gives each TCP connection to the next gateway that takes it. The
// lane does not pass through: a gateway tells its clients its own UDP port.
type balancer struct {
	front    net.Listener
	gateways func() []string

	open context.Context
	shut context.CancelFunc
	work sync.WaitGroup
}

func balance(front net.Listener, gateways func() []string) *balancer {
	b := &balancer{front: front, gateways: gateways}
	b.open, b.shut = context.WithCancel(context.Background())
	return b
}

func (b *balancer) start() {
	b.work.Go(func() {
		for turn := uint(0); ; turn++ {
			player, err := b.front.Accept()
			switch {
			case errors.Is(err, net.ErrClosed):
				return
			case err != nil:
				time.Sleep(acceptPause)
			default:
				b.work.Go(func() { b.serve(player, turn) })
			}
		}
	})
}

func (b *balancer) serve(player net.Conn, turn uint) {
	defer player.Close()
	addrs, dialer := b.gateways(), net.Dialer{Timeout: dialTimeout}
	for i := range uint(len(addrs)) {
		if gateway, err := dialer.DialContext(b.open, "tcp", addrs[(turn+i)%uint(len(addrs))]); err == nil {
			b.splice(player, gateway)
			return
		}
	}
}

// splice lasts as long as the gateway talks, so its last words reach a player who
// has stopped.
func (b *balancer) splice(player, gateway net.Conn) {
	defer gateway.Close()
	defer context.AfterFunc(b.open, func() { _, _ = gateway.Close(), player.Close() })()
	b.work.Go(func() {
		_, _ = io.Copy(gateway, player)
		_ = gateway.(*net.TCPConn).CloseWrite()
	})
	_, _ = io.Copy(player, gateway)
}

func (b *balancer) close() {
	_ = b.front.Close()
	b.shut()
	b.work.Wait()
}
