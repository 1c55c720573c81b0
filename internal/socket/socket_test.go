package socket

import (
	"errors"
	"io"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/workers"
)

// An owner writes what it is given, over a pipe that has no buffer.
type owner struct {
	Conn
	far      net.Conn
	released chan struct{}

	mu     sync.Mutex
	queued []byte
}

func open(t *testing.T, wrap func(net.Conn) net.Conn) *owner {
	near, far := net.Pipe()
	o, pool := &owner{far: far, released: make(chan struct{})}, new(workers.Pool)
	o.Init(Bytes(wrap(near), nil), o, pool)
	go o.Read()
	t.Cleanup(func() {
		_ = far.Close()
		<-o.released
		pool.Close()
	})
	return o
}

func plain(conn net.Conn) net.Conn { return conn }

func (o *owner) queue(text string) {
	o.mu.Lock()
	o.queued = append(o.queued, text...)
	o.mu.Unlock()
	o.Wake()
	synctest.Wait()
}

func (o *owner) Fill(dst []byte) ([]byte, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	dst, o.queued = append(dst, o.queued...), nil
	return dst, false
}

func (o *owner) Receive(d *frame.Decoder) {
	for d.Next(new(frame.Frame)) {
	}
}

func (o *owner) Ended()    {}
func (o *owner) Released() { close(o.released) }

func TestWhatIsQueuedDuringAWriteLeavesAsOneInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := open(t, plain)
		o.queue("blocks")
		o.queue("b")
		o.Send([]byte("a"))
		o.queue("c")
		if !o.Close([]byte("d")) || o.Close([]byte("second close")) {
			t.Error("only the first Close must count")
		}
		o.Send([]byte("too late"))
		buf := make([]byte, 64)
		for _, want := range []string{"blocks", "abcd"} {
			if n, err := o.far.Read(buf); string(buf[:n]) != want {
				t.Errorf("read %q and %v, want %q", buf[:n], err, want)
			}
		}
		if n, err := o.far.Read(buf); !errors.Is(err, io.EOF) {
			t.Errorf("read %q and %v, want the end", buf[:n], err)
		}
	})
}

func TestCloseLingersForAPeerThatDoesNotRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, start := open(t, plain), time.Now()
		o.Close([]byte("reason"))
		if _, err := o.far.Write([]byte("unread bytes would reset the connection")); err != nil {
			t.Error(err)
		}
		<-o.released
		if took := time.Since(start); took != Linger {
			t.Errorf("released after %v", took)
		}
	})
}

// A lateReader is a reader that was busy when the deadline changed.
type lateReader struct{ net.Conn }

func (c lateReader) Read(b []byte) (int, error) {
	time.Sleep(time.Millisecond)
	return c.Conn.Read(b)
}

func TestAbortDoesNotLingerBehindABlockedWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, start := open(t, func(conn net.Conn) net.Conn { return lateReader{conn} }), time.Now()
		o.queue("blocks")
		o.Abort()
		<-o.released
		if took := time.Since(start); took > time.Millisecond {
			t.Errorf("released after %v", took)
		}
	})
}
