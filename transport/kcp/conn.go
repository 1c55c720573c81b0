package kcp

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/xtaci/kcp-go/v5"

	"github.com/evenstep/evenstep/internal/transport"
	"github.com/evenstep/evenstep/transport/internal/linger"
)

var errReset = errors.New("the peer has closed or forgotten the connection")

// A conn drives kcp-go's bare state machine. The library's own sessions cannot
// tell when their bytes have arrived, and wake 100 times a second when idle.
type conn struct {
	socket  net.PacketConn
	peer    net.Addr
	id      uint64
	conv    uint32
	window  int
	release func() // runs once, under mu, when the connection is over

	writing sync.Mutex // keeps concurrent writes apart

	mu      sync.Mutex
	changed sync.Cond
	arq     *kcp.KCP
	ticker  *time.Timer
	ticking bool
	// owed is how many more ticks to run for an acknowledgement or a window
	// update. It takes two to be sure of a flush.
	owed        int
	read, write deadline
	unread      []byte // the rest of a message in inbound
	inbound     [maxMessage]byte
	outbound    [maxMessage]byte
	packet      []byte

	wrote, ended, heardEnd bool
	closed                 bool
	endLinger              func()
	over                   error // why nothing more will be sent or received
}

var _ transport.Described = (*conn)(nil)

func newConn(socket net.PacketConn, peer net.Addr, id uint64, conv uint32, window int, release func()) *conn {
	c := &conn{socket: socket, peer: peer, id: id, conv: conv, window: window, release: release}
	c.changed.L = &c.mu
	c.arq = kcp.NewKCP(conv, func(segments []byte, size int) {
		c.owed = 0
		c.send(data, segments[:size])
	})
	c.arq.SetMtu(maxPacket - headerSize)
	c.arq.WndSize(window, receiveWindow)
	c.arq.NoDelay(1, int(interval.Milliseconds()), fastResend, 1)
	return c
}

func (c *conn) Transport() (name string, encrypted bool) { return "kcp", false }
func (c *conn) LocalAddr() net.Addr                      { return c.socket.LocalAddr() }
func (c *conn) RemoteAddr() net.Addr                     { return c.peer }

func (c *conn) send(k kind, body []byte) {
	c.packet = packet{k, c.id, body}.appendTo(c.packet[:0])
	_, _ = c.socket.WriteTo(c.packet, c.peer) // a failure is a lost packet
}

// input takes the body of a data packet.
func (c *conn) input(segments []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.over != nil {
		return
	}
	c.owed = 2
	// The answer to a small message will carry its acknowledgement. A large
	// one is likely part of more, whose sender waits for room.
	c.arq.Input(segments, kcp.IKCP_PACKET_REGULAR, len(segments) > maxPacket/2)
	c.changed.Broadcast()
	if c.closed {
		for c.arq.Recv(c.inbound[:]) > 0 {
		}
		if c.arq.WaitSnd() == 0 {
			c.hangUp()
		}
	}
	c.keepTicking()
}

func (c *conn) keepTicking() {
	if c.ticking || c.over != nil || c.owed == 0 && c.arq.WaitSnd() == 0 {
		return
	}
	c.ticking = true
	if c.ticker == nil {
		c.ticker = time.AfterFunc(interval, c.tick)
	} else {
		c.ticker.Reset(interval)
	}
}

func (c *conn) tick() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ticking, c.owed = false, max(c.owed-1, 0)
	c.flush()
}

func (c *conn) flush() {
	if c.over == nil {
		c.arq.Update()
		c.keepTicking()
	}
}

func (c *conn) Read(b []byte) (n int, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		switch {
		case c.closed:
			return 0, c.failed("read", net.ErrClosed)
		case c.read.passed():
			return 0, c.failed("read", os.ErrDeadlineExceeded)
		}
		for n < len(b) && (len(c.unread) > 0 || c.nextMessage()) {
			copied := copy(b[n:], c.unread)
			n, c.unread = n+copied, c.unread[copied:]
		}
		switch {
		case n > 0 || len(b) == 0:
			return n, nil
		case c.heardEnd:
			return 0, io.EOF
		case c.over != nil:
			return 0, c.failed("read", c.over)
		}
		c.changed.Wait()
	}
}

func (c *conn) nextMessage() bool {
	if c.heardEnd {
		return false
	}
	size := c.arq.Recv(c.inbound[:])
	if size <= 0 {
		return false
	}
	c.owed = 2 // the window may have opened
	c.keepTicking()
	if c.heardEnd = c.inbound[0] != moreBytes; !c.heardEnd {
		c.unread = c.inbound[1:size]
	}
	return !c.heardEnd
}

func (c *conn) Write(b []byte) (n int, _ error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		switch {
		case c.closed || c.ended:
			return n, c.failed("write", net.ErrClosed)
		case c.write.passed():
			return n, c.failed("write", os.ErrDeadlineExceeded)
		case c.over != nil:
			return n, c.failed("write", c.over)
		}
		// One window is in flight, and one is ready to follow it.
		for n < len(b) && c.arq.WaitSnd() < 2*c.window {
			c.outbound[0] = moreBytes
			copied := copy(c.outbound[1:], b[n:])
			c.arq.Send(c.outbound[:1+copied])
			n, c.wrote = n+copied, true
		}
		c.flush()
		if n == len(b) {
			return n, nil
		}
		c.changed.Wait()
	}
}

func (c *conn) failed(op string, err error) error {
	return &net.OpError{Op: op, Net: "kcp", Source: c.LocalAddr(), Addr: c.peer, Err: err}
}

func (c *conn) CloseWrite() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endBytes()
	return nil
}

func (c *conn) endBytes() {
	if !c.ended {
		c.ended = true
		c.arq.Send([]byte{endOfBytes})
		c.flush()
		c.changed.Broadcast()
	}
}

// Close does not block. What is unacknowledged is resent in the background, for
// as long as package linger allows.
func (c *conn) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return c.failed("close", net.ErrClosed)
	}
	c.closed = true
	c.read.stop()
	c.write.stop()
	c.changed.Broadcast()
	if c.over == nil && c.wrote {
		c.endBytes()
		if c.arq.WaitSnd() > 0 && c.beginLinger() {
			return nil
		}
	}
	c.hangUp()
	return nil
}

func (c *conn) beginLinger() bool {
	wait, done := linger.Begin(c.read.at, c.write.at)
	if wait <= 0 {
		return false
	}
	timer := time.AfterFunc(wait, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.hangUp()
	})
	c.endLinger = func() {
		timer.Stop()
		done()
	}
	return true
}

// hangUp's reset may be lost. Then the peer's next packet draws another.
func (c *conn) hangUp() {
	if c.over == nil {
		c.send(reset, nil)
		c.end(net.ErrClosed)
	}
}

// fail ends the connection. What has arrived can still be read.
func (c *conn) fail(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.over == nil {
		c.end(err)
	}
}

func (c *conn) end(err error) {
	c.over = err
	if c.endLinger != nil {
		c.endLinger()
	}
	c.changed.Broadcast()
	c.release()
}
