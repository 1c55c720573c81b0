package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A viewer's acknowledgement also says what to send it: how many bytes, on what
// share of the ticks, in thousandths. An update counts its acknowledgements.
//
//	acknowledgement  | viewer u32 | size u16 | share u16 | zeros
//	update           | acknowledgements u32 | zeros
type viewer struct {
	name              [unix.SizeofSockaddrInet4]byte
	size, share, owed int
	heard             uint32
}

type world struct {
	viewers []viewer
	in, out *batch
}

// read takes the acknowledgements that are waiting.
func (w *world) read(fd uintptr) {
	for n := batchSize; n == batchSize; {
		n = w.in.call(unix.SYS_RECVMMSG, fd, batchSize)
		for i := range n {
			ack := w.in.packets[i][:]
			index := int(binary.LittleEndian.Uint32(ack))
			for len(w.viewers) <= index {
				w.viewers = append(w.viewers, viewer{owed: len(w.viewers) * 619 % 1000})
			}
			v := &w.viewers[index]
			v.name, v.size, v.share = w.in.names[i], int(binary.LittleEndian.Uint16(ack[4:])), int(binary.LittleEndian.Uint16(ack[6:]))
			v.heard++
		}
	}
}

func (w *world) write(fd uintptr) {
	n := 0
	for i := range w.viewers {
		v := &w.viewers[i]
		if v.owed += v.share; v.owed >= 1000 {
			v.owed -= 1000
			w.out.names[n] = v.name
			binary.LittleEndian.PutUint32(w.out.packets[n][:], v.heard)
			w.out.vectors[n].SetLen(v.size)
			n++
		}
		if n == batchSize || i == len(w.viewers)-1 {
			w.out.call(unix.SYS_SENDMMSG, fd, n)
			n = 0
		}
	}
}

// serveWorld wakes only for its ticks: Go's poller does not watch its socket.
func serveWorld(period time.Duration) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return err
	}
	err = errors.Join(
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, 4<<20),
		unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}),
	)
	if err != nil {
		return err
	}
	local, err := unix.Getsockname(fd)
	if err != nil {
		return err
	}
	fmt.Printf("127.0.0.1:%d\n", local.(*unix.SockaddrInet4).Port)
	w := world{in: newBatch(), out: newBatch()}
	for ticks := time.Tick(period); ; <-ticks {
		w.read(uintptr(fd))
		w.write(uintptr(fd))
	}
}

// serveWorldPromptly reads acknowledgements as they come, as a server must that
// measures round trips or has other messages on its socket.
func serveWorldPromptly(conn *net.UDPConn, period time.Duration) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var mu sync.Mutex
	w := world{in: newBatch(), out: newBatch()}
	locked := func(do func(fd uintptr), done bool) func(uintptr) bool {
		return func(fd uintptr) bool {
			mu.Lock()
			defer mu.Unlock()
			do(fd)
			return done
		}
	}
	go func() {
		write := locked(w.write, true)
		for range time.Tick(period) {
			_ = raw.Write(write) // fails only with the read
		}
	}()
	return raw.Read(locked(w.read, false))
}
