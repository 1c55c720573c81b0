package quic

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/quic-go/quic-go"

	"github.com/evenstep/evenstep/internal/transport"
	"github.com/evenstep/evenstep/transport/internal/linger"
)

// maxQueuedDatagrams may wait behind the 32 that quic-go holds.
const maxQueuedDatagrams = 32

// stream and datagrams are what QUIC and WebTransport have in common.
type (
	stream interface {
		io.ReadWriteCloser
		SetReadDeadline(t time.Time) error
		SetWriteDeadline(t time.Time) error
	}
	datagrams interface {
		SendDatagram(b []byte) error
		ReceiveDatagram(ctx context.Context) ([]byte, error)
	}
)

type conn struct {
	name      string
	quic      *quic.Conn
	stream    stream
	datagrams datagrams
	release   func() // gives up the socket

	closed    context.Context
	markClose context.CancelFunc
	// A stream takes one reader and one writer at a time.
	reading, writing sync.Mutex
	heardEnd         bool // the peer ended its half; guarded by reading

	mu              sync.Mutex
	readBy, writeBy time.Time
	ended           bool     // our half
	answered        bool     // the peer ended its half after we did
	queue           [][]byte // datagrams, of which the first is being sent
}

// A pageConn is the server's end of a WebTransport session.
type pageConn struct {
	*conn
	request *http.Request
}

var (
	_ transport.Described = (*conn)(nil)
	_ transport.Datagrams = (*conn)(nil)
	_ transport.FromPage  = pageConn{}
)

func (c pageConn) Request() *http.Request { return c.request }

func newConn(name string, q *quic.Conn, s stream, d datagrams, release func()) *conn {
	c := &conn{name: name, quic: q, stream: s, datagrams: d, release: release}
	c.closed, c.markClose = context.WithCancel(context.Background())
	return c
}

func (c *conn) Transport() (name string, encrypted bool) { return c.name, true }
func (c *conn) LocalAddr() net.Addr                      { return c.quic.LocalAddr() }
func (c *conn) RemoteAddr() net.Addr                     { return c.quic.RemoteAddr() }

func (c *conn) Read(b []byte) (int, error) {
	c.reading.Lock()
	defer c.reading.Unlock()
	if c.closed.Err() != nil {
		return 0, net.ErrClosed
	}
	n, err := c.stream.Read(b)
	if err == io.EOF && !c.heardEnd {
		c.mu.Lock()
		c.heardEnd, c.answered = true, c.ended
		c.mu.Unlock()
	}
	return n, c.explain(err)
}

func (c *conn) Write(b []byte) (int, error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.closed.Err() != nil {
		return 0, net.ErrClosed
	}
	n, err := c.stream.Write(b)
	return n, c.explain(err)
}

// explain hides the deadline with which Close interrupts a call.
func (c *conn) explain(err error) error {
	if err != nil && c.closed.Err() != nil {
		return net.ErrClosed
	}
	return err
}

func (c *conn) CloseWrite() error {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.mu.Lock()
	c.ended = true
	c.mu.Unlock()
	return c.stream.Close()
}

func (c *conn) SetDeadline(t time.Time) error {
	if err := c.SetReadDeadline(t); err != nil {
		return err
	}
	return c.SetWriteDeadline(t)
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed.Err() != nil {
		return net.ErrClosed
	}
	c.readBy = t
	return c.stream.SetReadDeadline(t)
}

func (c *conn) SetWriteDeadline(t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed.Err() != nil {
		return net.ErrClosed
	}
	c.writeBy = t
	return c.stream.SetWriteDeadline(t)
}

// Close does not block. Closing a QUIC connection discards what the peer has
// not read, so that waits in the background, as long as package linger allows,
// for a sign that the peer has read it all.
func (c *conn) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed.Err() != nil {
		return net.ErrClosed
	}
	c.markClose()
	now := time.Now()
	_, _ = c.stream.SetReadDeadline(now), c.stream.SetWriteDeadline(now)
	if !c.answered && c.quic.Context().Err() == nil {
		if wait, done := linger.Begin(c.readBy, c.writeBy); wait > 0 {
			go func() {
				defer done()
				c.deliver(wait)
			}()
			return nil
		}
	}
	c.hangUp()
	return nil
}

// deliver ends our half. If the peer ended its own first, it hangs up on
// reading our end. Otherwise its end is the answer to ours, and we hang up.
func (c *conn) deliver(wait time.Duration) {
	defer c.hangUp()
	ctx, cancel := context.WithTimeout(c.quic.Context(), wait)
	defer cancel()
	_ = c.CloseWrite()
	c.reading.Lock()
	defer c.reading.Unlock()
	if c.heardEnd {
		<-ctx.Done()
		return
	}
	_ = c.stream.SetReadDeadline(time.Now().Add(wait))
	_, _ = io.Copy(io.Discard, c.stream)
}

func (c *conn) hangUp() {
	_ = c.quic.CloseWithError(noError, "")
	c.release()
}

// SendDatagram has its own queue because quic-go blocks when congested.
func (c *conn) SendDatagram(b []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.queue) == maxQueuedDatagrams || c.closed.Err() != nil {
		return // the lane sees it as loss, and slows down
	}
	if c.queue = append(c.queue, bytes.Clone(b)); len(c.queue) == 1 {
		go c.sendQueued(c.queue[0])
	}
}

func (c *conn) sendQueued(next []byte) {
	for {
		_ = c.datagrams.SendDatagram(next)
		c.mu.Lock()
		if c.queue = c.queue[1:]; len(c.queue) == 0 {
			c.queue = nil
			c.mu.Unlock()
			return
		}
		next = c.queue[0]
		c.mu.Unlock()
	}
}

func (c *conn) ReceiveDatagram(ctx context.Context) ([]byte, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.closed, cancel)()
	b, err := c.datagrams.ReceiveDatagram(ctx)
	return b, c.explain(err)
}
