// Package socket is the shell around a connection that servers and clients
// share: one reader, and a writer that exists only while there is
// something to write and so joins what was queued meanwhile into one write.
package socket

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/evenstep/evenstep/internal/bufpool"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/workers"
)

// Linger is how long a closing connection may take to deliver its last bytes.
// Reading goes on meanwhile, because closing a socket with unread bytes resets
// it, and the peer would lose the reason.
const Linger = 2 * time.Second

// A Stream is one transport's way to move bytes.
type Stream interface {
	// Receive passes all that arrives to c.Feed, and returns when the stream ends.
	Receive(c *Conn)
	Write(b []byte) error
	// CloseWrite tells the peer that nothing more will come.
	CloseWrite()
	SetDeadline(t time.Time) error
	Close() error
}

// An Owner gives a connection its meaning.
type Owner interface {
	// Receive runs on the reader after bytes came. It takes frames until d has
	// no more, unless it closes the connection, and must not block for long.
	Receive(d *frame.Decoder)
	// Fill runs on the writer. It appends the bytes of one write, if there are
	// any, and reports whether more are waiting.
	Fill(dst []byte) (_ []byte, more bool)
	// Ended runs once, when nothing more can arrive.
	Ended()
	// Released runs once, after the socket is closed.
	Released()
}

// The writer's states.
const (
	idle int32 = iota
	running
	rerun    // running, and woken since it last looked
	finished // for good
)

// A Conn's methods never block and may be called under the owner's locks.
type Conn struct {
	stream  Stream
	owner   Owner
	pool    *workers.Pool
	decoder frame.Decoder // the reader's

	writer  atomic.Int32
	halves  atomic.Int32 // reader and writer: the second to finish closes the socket
	closing atomic.Bool

	mu    sync.Mutex
	first []byte // goes before what Fill gives
	last  []byte // goes after it, when closing
}

// Init prepares c, for Start or Read.
func (c *Conn) Init(stream Stream, owner Owner, pool *workers.Pool) {
	c.stream, c.owner, c.pool = stream, owner, pool
}

// A starter is a Stream that may not need a goroutine. If start returns true,
// the stream feeds c from then on and calls endReading at its end.
type starter interface{ start(c *Conn) bool }

// Start begins reading in the background.
func (c *Conn) Start() {
	if s, ok := c.stream.(starter); !ok || !s.start(c) {
		go c.Read()
	}
}

// Read is Start on the caller's goroutine. It returns when the stream ends.
func (c *Conn) Read() {
	c.stream.Receive(c)
	c.endReading()
}

func (c *Conn) endReading() {
	c.owner.Ended()
	c.Close(nil)
	c.finishHalf()
}

// Feed takes bytes from the Stream. They are borrowed for the call.
func (c *Conn) Feed(b []byte) {
	if !c.closing.Load() {
		c.decoder.Feed(b)
		c.owner.Receive(&c.decoder)
	}
}

// Send queues whole frames ahead of anything that Fill has yet to give. It
// returns how many bytes wait in that queue.
func (c *Conn) Send(frames []byte) int {
	c.mu.Lock()
	if !c.closing.Load() {
		c.first = append(c.first, frames...)
	}
	waiting := len(c.first)
	c.mu.Unlock()
	c.Wake()
	return waiting
}

// Close ends the connection with the frames in last, within Linger. Only the
// first call counts, and it returns true.
func (c *Conn) Close(last []byte) bool {
	c.mu.Lock()
	first := !c.closing.Swap(true)
	if first {
		c.last = last
	}
	c.mu.Unlock()
	if first {
		_ = c.stream.SetDeadline(time.Now().Add(Linger)) // fails only on a closed socket
		c.Wake()
	}
	return first
}

// Abort ends the connection at once.
func (c *Conn) Abort() {
	c.Close(nil)
	_ = c.stream.SetDeadline(time.Unix(1, 0))
}

// Closing reports whether Close was called.
func (c *Conn) Closing() bool { return c.closing.Load() }

// Wake makes the writer call Fill.
func (c *Conn) Wake() {
	for {
		switch c.writer.Load() {
		case idle:
			if c.writer.CompareAndSwap(idle, running) {
				c.pool.Go((*writer)(c))
				return
			}
		case running:
			if c.writer.CompareAndSwap(running, rerun) {
				return
			}
		default:
			return
		}
	}
}

type writer Conn

func (w *writer) Run() {
	c := (*Conn)(w)
	buf := bufpool.Get()
	defer buf.Release()
	for {
		more, done := c.writeOnce(buf)
		if done {
			c.writer.Store(finished)
			c.finishHalf()
			return
		}
		if !more && c.writer.CompareAndSwap(running, idle) {
			return
		}
		c.writer.Store(running)
	}
}

func (c *Conn) writeOnce(buf *bufpool.Buffer) (more, done bool) {
	// Fill comes before the look at first: whatever was sent before the owner
	// began to fill is then sure to be seen, and to go ahead.
	buf.B, more = c.owner.Fill(buf.B[:0])
	c.mu.Lock()
	first, last, closing := c.first, c.last, c.closing.Load()
	c.first, c.last = nil, nil
	c.mu.Unlock()
	out := buf.B
	if first != nil || last != nil {
		out = append(append(first, out...), last...)
	}
	if len(out) > 0 && c.stream.Write(out) != nil {
		// The peer's reason may still be there for the reader. Look again, since
		// it may have been Abort that failed the write.
		if !c.closing.Load() {
			_ = c.stream.SetDeadline(time.Now().Add(Linger))
		}
		return false, true
	}
	if closing {
		c.stream.CloseWrite()
	}
	return more, closing
}

func (c *Conn) finishHalf() {
	if c.halves.Add(1) == 2 {
		_ = c.stream.Close() // nothing is left to deliver
		c.owner.Released()
	}
}
