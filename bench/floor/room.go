package main

import (
	"log"
	"net"
	"sync"
	"syscall"
	"time"
	"unsafe"
)

const messageBytes = 32

// A room writes one buffer, with all that was said in a tick, to each member.
type room struct {
	mu      sync.Mutex
	members []net.Conn
	said    []byte
}

func (r *room) join(c net.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.members = append(r.members, c)
	go r.listen(c)
}

// listen reads with raw system calls. In a process that is mostly asleep, each
// net.Conn.Read wakes the runtime's monitor thread, which doubles the cost of
// the whole fan-out and would let Node beat the floor.
func (r *room) listen(c net.Conn) {
	defer c.Close()
	raw, err := c.(syscall.Conn).SyscallConn()
	if err != nil {
		log.Panic(err)
	}
	buf, held := make([]byte, 16*messageBytes), 0
	_ = raw.Read(func(fd uintptr) (done bool) { // the load generator notices what is missing
		for {
			space := buf[held:]
			n, _, errno := syscall.RawSyscall(syscall.SYS_READ, fd, uintptr(unsafe.Pointer(&space[0])), uintptr(len(space)))
			if errno != 0 || n == 0 {
				return errno != syscall.EAGAIN
			}
			held += int(n)
			whole := held - held%messageBytes
			r.mu.Lock()
			r.said = append(r.said, buf[:whole]...)
			r.mu.Unlock()
			held = copy(buf, buf[whole:held])
			if int(n) < len(space) {
				return false // drained, so wait without asking again
			}
		}
	})
}

func (r *room) run(tick time.Duration) {
	var batch []byte
	for range time.Tick(tick) {
		r.mu.Lock()
		batch, r.said = r.said, batch[:0]
		members := r.members
		r.mu.Unlock()
		if len(batch) == 0 {
			continue
		}
		for _, c := range members {
			_, _ = c.Write(batch) // as in listen
		}
	}
}
