package netsim

import (
	"bytes"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// A conn is one end of a stream.
type conn struct {
	link *Link
	peer *conn
	dir  Direction    // the way it sends
	addr *net.TCPAddr // fixed before either end is handed out

	// Guarded by link.mu. Every wait is on changed, because synctest counts a
	// sync.Cond as durably blocking and a sync.Mutex as not.
	changed       sync.Cond
	loss          lossChain
	listener      *listener    // of a server's end
	flight        []*packet    // sent, and yet to arrive
	inbox         bytes.Buffer // arrived, and yet to be read
	unread        int          // written here, and yet to be read by the peer
	readDeadline  time.Time
	writeDeadline time.Time
	err           error // why the connection was reset
	established   bool
	writing       bool // a Write is under way; like a socket's, they do not interleave
	eof           bool // the peer's fin has arrived
	finished      bool // this end has sent its fin
	refused       bool // this end has sent its rst
	closed        bool
	detached      bool // the link no longer carries it
}

func (c *conn) LocalAddr() net.Addr  { return c.addr }
func (c *conn) RemoteAddr() net.Addr { return c.peer.addr }

func (c *conn) Read(b []byte) (int, error) {
	c.link.mu.Lock()
	defer c.link.mu.Unlock()
	for {
		switch {
		case c.closed:
			return 0, c.opError("read", net.ErrClosed)
		case passed(c.readDeadline):
			return 0, c.opError("read", os.ErrDeadlineExceeded)
		case c.inbox.Len() > 0 || len(b) == 0:
			n := copy(b, c.inbox.Next(len(b)))
			c.peer.unread -= n
			c.peer.changed.Broadcast()
			return n, nil
		case c.eof:
			return 0, io.EOF
		case c.err != nil:
			return 0, c.opError("read", c.err)
		}
		c.wait(c.readDeadline)
	}
}

func (c *conn) Write(b []byte) (int, error) {
	c.link.mu.Lock()
	defer c.link.mu.Unlock()
	for c.writing && c.writeError() == nil {
		c.wait(c.writeDeadline)
	}
	if err := c.writeError(); err != nil {
		return 0, err
	}
	c.writing = true
	defer func() {
		c.writing = false
		c.changed.Broadcast()
	}()

	for sent := 0; ; {
		sent += c.fill(b[sent:])
		c.link.advance()
		if sent == len(b) {
			return sent, nil
		}
		if c.writeError() == nil {
			c.wait(c.writeDeadline)
		}
		if err := c.writeError(); err != nil {
			return sent, err
		}
	}
}

// fill sends as much of b as the send buffer takes.
func (c *conn) fill(b []byte) int {
	n := min(len(b), max(c.link.profile.SendBuffer-c.unread, 0))
	c.unread += n
	for data := bytes.Clone(b[:n]); len(data) > 0; {
		size := min(len(data), packetBytes)
		c.send(packet{data: data[:size]})
		data = data[size:]
	}
	return n
}

func (c *conn) writeError() error {
	switch {
	case c.closed:
		return c.opError("write", net.ErrClosed)
	case passed(c.writeDeadline):
		return c.opError("write", os.ErrDeadlineExceeded)
	case c.err != nil:
		return c.opError("write", c.err)
	case c.finished:
		return c.opError("write", syscall.EPIPE)
	}
	return nil
}

// CloseWrite ends the peer's reading with io.EOF, after all that was written.
func (c *conn) CloseWrite() error {
	c.link.mu.Lock()
	defer c.link.mu.Unlock()
	if c.closed {
		return c.opError("close", net.ErrClosed)
	}
	c.finish()
	c.link.advance()
	return nil
}

// Close lets what was written arrive. If the peer has sent more than was read,
// or goes on to, its writes fail once the news has crossed the link.
func (c *conn) Close() error {
	c.link.mu.Lock()
	defer c.link.mu.Unlock()
	if c.closed {
		return c.opError("close", net.ErrClosed)
	}
	c.closed = true
	c.finish()
	if c.inbox.Len() > 0 {
		c.inbox = bytes.Buffer{}
		c.refuse()
	}
	if c.peer.closed {
		c.link.drop(c)
	}
	c.link.advance()
	return nil
}

func (c *conn) finish() {
	if !c.finished {
		c.finished = true
		c.send(packet{kind: fin})
	}
	c.changed.Broadcast()
}

func (c *conn) SetDeadline(t time.Time) error {
	if err := c.SetReadDeadline(t); err != nil {
		return err
	}
	return c.SetWriteDeadline(t)
}

func (c *conn) SetReadDeadline(t time.Time) error  { return c.setDeadline(&c.readDeadline, t) }
func (c *conn) SetWriteDeadline(t time.Time) error { return c.setDeadline(&c.writeDeadline, t) }

func (c *conn) setDeadline(deadline *time.Time, t time.Time) error {
	c.link.mu.Lock()
	defer c.link.mu.Unlock()
	if c.closed {
		return c.opError("set", net.ErrClosed)
	}
	*deadline = t
	c.changed.Broadcast()
	return nil
}

// wait returns when something may have changed, at the deadline at the latest.
func (c *conn) wait(deadline time.Time) {
	if !deadline.IsZero() {
		defer time.AfterFunc(time.Until(deadline), c.wake).Stop()
	}
	c.changed.Wait()
}

// wake takes the lock so that it cannot slip in between a check and its Wait.
func (c *conn) wake() {
	c.link.mu.Lock()
	defer c.link.mu.Unlock()
	c.changed.Broadcast()
}

func (c *conn) opError(op string, err error) error {
	return &net.OpError{Op: op, Net: "tcp", Source: c.addr, Addr: c.peer.addr, Err: err}
}

func passed(deadline time.Time) bool {
	return !deadline.IsZero() && !time.Now().Before(deadline)
}
