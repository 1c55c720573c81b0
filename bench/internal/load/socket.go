package load

import (
	"errors"
	"fmt"
	"net/netip"
	"unsafe"

	"golang.org/x/sys/unix"
)

// dial returns a non-blocking socket that Go's poller does not watch, since the
// server's writes would pay for notifying a second watcher.
func dial(addr netip.AddrPort) (int, error) {
	if !addr.Addr().Is4() || !addr.Addr().IsLoopback() {
		return 0, fmt.Errorf("the server is at %v; benchmarks stay on IPv4 loopback", addr)
	}
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, fmt.Errorf("opening a socket (see ulimit -Hn): %w", err)
	}
	err = errors.Join(
		unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1),
		// Thousands of sockets in TIME_WAIT would slow the next contender.
		unix.SetsockoptLinger(fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1}),
		unix.Connect(fd, &unix.SockaddrInet4{Addr: addr.Addr().As4(), Port: int(addr.Port())}),
		unix.SetNonblock(fd, true),
	)
	if err != nil {
		return 0, errors.Join(err, unix.Close(fd))
	}
	return fd, nil
}

var errClosed = errors.New("the server closed the connection")

func receive(fd int, buf []byte) (int, error) {
	n, err := transfer(unix.SYS_RECVFROM, fd, buf)
	if err == nil && n == 0 {
		err = errClosed
	}
	return n, err
}

// transmit does not retry: no workload has more than a few KiB outstanding.
func transmit(fd int, data []byte) error {
	n, err := transfer(unix.SYS_SENDTO, fd, data)
	if errors.Is(err, unix.EAGAIN) || err == nil && n < len(data) {
		return errors.New("the server has stopped reading")
	}
	return err
}

// transfer and ready never block, so they go round Go's scheduler; and recvfrom
// and sendto go round the file layer. Both keep us ahead of the floor.
func transfer(call uintptr, fd int, buf []byte) (int, error) {
	n, _, errno := unix.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(&buf[0])), uintptr(len(buf)), 0, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

// ready returns the part of events that it filled.
func ready(epoll int, events []unix.EpollEvent) ([]unix.EpollEvent, error) {
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(epoll), uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), 0, 0, 0)
	if errno != 0 {
		return nil, errno
	}
	return events[:n], nil
}
