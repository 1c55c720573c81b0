package trunk

import (
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"
)

// withRawCalls returns c with reads and writes that go round the scheduler. They
// cannot block, and an ordinary call wakes the runtime's monitor thread, which
// on a lightly loaded trunk costs more than the call.
func withRawCalls(c net.Conn) net.Conn {
	tcp, ok := c.(*net.TCPConn)
	if !ok {
		return c
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return c
	}
	r := &rawConn{Conn: c}
	r.in.init("read", syscall.SYS_READ, raw.Read)
	r.out.init("write", syscall.SYS_WRITE, raw.Write)
	return r
}

type rawConn struct {
	net.Conn
	in, out direction
}

func (c *rawConn) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	n, err := c.in.transfer(p)
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

// Write relies on TLS to make one at a time.
func (c *rawConn) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		n, err = c.out.transfer(p[written:])
		written += n
	}
	return written, err
}

// A direction keeps its call's arguments, because a closure for each would allocate.
type direction struct {
	name      string
	whenReady func(func(fd uintptr) bool) error
	try       func(fd uintptr) (done bool)

	mu    sync.Mutex
	buf   []byte
	n     uintptr
	errno syscall.Errno
}

func (d *direction) init(name string, call uintptr, whenReady func(func(uintptr) bool) error) {
	d.name, d.whenReady = name, whenReady
	d.try = func(fd uintptr) bool {
		for d.errno = syscall.EINTR; d.errno == syscall.EINTR; {
			d.n, _, d.errno = syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(&d.buf[0])), uintptr(len(d.buf)))
		}
		return d.errno != syscall.EAGAIN
	}
}

// transfer waits until some of p, which is not empty, has been moved.
func (d *direction) transfer(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.buf = p
	err := d.whenReady(d.try)
	d.buf = nil
	switch {
	case err != nil:
		return 0, err
	case d.errno != 0:
		return 0, os.NewSyscallError(d.name, d.errno)
	}
	return int(d.n), nil
}
