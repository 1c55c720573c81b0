package socket

import (
	"net"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"
	"unsafe"
)

// A Poller reads many TCP connections with one goroutine per core. A reader of
// its own would be more than half of an idle session's memory, and would make
// a second, empty read after each message. The zero Poller is ready to use.
type Poller struct {
	mu     sync.Mutex
	shards []*shard
	next   int
	closed bool
}

// Stream is [Bytes], without a goroutine if conn is plain TCP.
func (p *Poller) Stream(conn net.Conn, early []byte) Stream {
	if tcp, ok := conn.(*net.TCPConn); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			if sh := p.pick(); sh != nil {
				return &polledStream{byteStream: byteStream{conn, early}, raw: raw, shard: sh}
			}
		}
	}
	return Bytes(conn, early)
}

// pick returns nil if no shard can be had.
func (p *Poller) pick() *shard {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed && len(p.shards) < runtime.GOMAXPROCS(0) {
		if sh := newShard(); sh != nil {
			p.shards = append(p.shards, sh)
		}
	}
	if len(p.shards) == 0 {
		return nil
	}
	p.next++
	return p.shards[p.next%len(p.shards)]
}

// Close stops reading. Connections that are still open end at their deadline.
func (p *Poller) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, sh := range p.shards {
		_ = sh.file.Close()
	}
	p.shards, p.closed = nil, true
}

// A shard is an epoll set that is itself watched by the runtime's, so waiting
// on it parks a goroutine and not a thread.
type shard struct {
	file *os.File
	raw  syscall.RawConn

	mu sync.Mutex
	// An event names a stream by a number of ours, because a descriptor can be
	// closed and reused while its event is on the way.
	streams map[int32]*polledStream
	lastID  int32

	// The goroutine's.
	events [128]syscall.EpollEvent
	buf    [4 * largeRead]byte
	read   func(fd uintptr) // fills buf, n and errno
	n      int
	errno  syscall.Errno
}

func newShard() *shard {
	fd, err := syscall.EpollCreate1(syscall.EPOLL_CLOEXEC)
	if err != nil {
		return nil
	}
	_ = syscall.SetNonblock(fd, true) // if it fails, so does SetDeadline below
	sh := &shard{file: os.NewFile(uintptr(fd), "epoll"), streams: make(map[int32]*polledStream)}
	if sh.raw, err = sh.file.SyscallConn(); err != nil || sh.file.SetDeadline(time.Time{}) != nil {
		_ = sh.file.Close()
		return nil
	}
	// Neither call can block, and a raw one does not wake the runtime's monitor
	// thread, which on a lightly loaded server costs more than the call.
	sh.read = func(fd uintptr) {
		n, _, errno := syscall.RawSyscall(syscall.SYS_READ, fd, uintptr(unsafe.Pointer(&sh.buf[0])), uintptr(len(sh.buf)))
		sh.n, sh.errno = int(n), errno
	}
	go func() {
		for sh.raw.Read(sh.serve) == nil {
			runtime.Gosched() // let the handlers of what was read have their turn
		}
	}()
	return sh
}

// serve reads each ready connection once. It reports whether more may be ready
// at once; if not, the runtime calls it again at the next event.
func (sh *shard) serve(epoll uintptr) (more bool) {
	n, _, errno := syscall.RawSyscall6(syscall.SYS_EPOLL_PWAIT, epoll, uintptr(unsafe.Pointer(&sh.events[0])), uintptr(len(sh.events)), 0, 0, 0)
	if errno != 0 {
		return errno == syscall.EINTR
	}
	more = int(n) == len(sh.events)
	for _, event := range sh.events[:n] {
		sh.mu.Lock()
		s := sh.streams[event.Fd]
		sh.mu.Unlock()
		switch {
		case s == nil:
		case s.raw.Control(sh.read) != nil:
			s.end()
		case sh.errno == syscall.EAGAIN || sh.errno == syscall.EINTR:
			more = more || sh.errno == syscall.EINTR
		case sh.errno != 0 || sh.n == 0:
			s.end()
		default:
			s.conn.Feed(sh.buf[:sh.n])
			// An end that came with the data brings no event of its own.
			more = more || sh.n == len(sh.buf) || event.Events != syscall.EPOLLIN
		}
	}
	return more
}

type polledStream struct {
	byteStream
	raw   syscall.RawConn
	shard *shard

	// The writer's. write is made once, because a closure for each would allocate.
	write  func(fd uintptr) bool
	unsent []byte
	failed syscall.Errno

	// Guarded by shard.mu.
	conn     *Conn
	id       int32 // 0 unless watched
	deadline *time.Timer
	expired  bool // the deadline came before start
}

// Write makes raw calls, for the same reason as the shard's reads.
func (s *polledStream) Write(b []byte) error {
	if s.write == nil {
		s.write = s.writeSome
	}
	s.unsent = b
	err := s.raw.Write(s.write)
	if s.unsent = nil; s.failed != 0 {
		return s.failed
	}
	return err
}

// writeSome returns false to wait until the socket has room.
func (s *polledStream) writeSome(fd uintptr) (done bool) {
	for len(s.unsent) > 0 && s.failed == 0 {
		switch n, _, errno := syscall.RawSyscall(syscall.SYS_WRITE, fd, uintptr(unsafe.Pointer(&s.unsent[0])), uintptr(len(s.unsent))); errno {
		case 0:
			s.unsent = s.unsent[n:]
		case syscall.EAGAIN:
			return false
		case syscall.EINTR:
		default:
			s.failed = errno
		}
	}
	return true
}

// start implements starter.
func (s *polledStream) start(c *Conn) bool {
	s.feedEarly(c)
	sh := s.shard
	sh.mu.Lock()
	defer sh.mu.Unlock()
	for sh.lastID++; sh.lastID == 0 || sh.streams[sh.lastID] != nil; {
		sh.lastID++
	}
	if s.expired || s.control(syscall.EPOLL_CTL_ADD, sh.lastID) != nil {
		return false
	}
	s.conn, s.id, sh.streams[sh.lastID] = c, sh.lastID, s
	return true
}

func (s *polledStream) control(op int, id int32) error {
	err := net.ErrClosed
	// If either descriptor is closed, err stays as it is.
	_ = s.shard.raw.Control(func(epoll uintptr) {
		_ = s.raw.Control(func(fd uintptr) {
			err = syscall.EpollCtl(int(epoll), op, int(fd), &syscall.EpollEvent{Events: syscall.EPOLLIN | syscall.EPOLLRDHUP, Fd: id})
		})
	})
	return err
}

// end stops reading. It may be called from anywhere, any number of times.
func (s *polledStream) end() {
	sh := s.shard
	sh.mu.Lock()
	watched := s.id != 0
	if watched {
		_ = s.control(syscall.EPOLL_CTL_DEL, s.id) // closing the socket does it too
		delete(sh.streams, s.id)
	}
	s.id, s.expired = 0, true
	if s.deadline != nil {
		s.deadline.Stop()
	}
	sh.mu.Unlock()
	if watched {
		s.conn.endReading()
	}
}

func (s *polledStream) SetDeadline(t time.Time) error {
	s.shard.mu.Lock()
	switch {
	case s.expired:
	case s.deadline == nil:
		s.deadline = time.AfterFunc(time.Until(t), s.end)
	default:
		s.deadline.Reset(time.Until(t))
	}
	s.shard.mu.Unlock()
	return s.Conn.SetDeadline(t)
}
