package udp

import (
	"encoding/binary"
	"net"
	"net/netip"
	"runtime"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/evenstep/evenstep/internal/lane"
)

const (
	batchSize = 64
	// batchesPerTurn is a few milliseconds of reading. A room that is behind
	// keeps a lone core for 10 ms at a turn, and with much less the socket would
	// back up until honest moves were too old.
	batchesPerTurn = 32
	// slotSize is one byte more than a packet may have, to notice one that has.
	slotSize = lane.MaxPacket + 1
)

// mmsghdr is the struct of recvmmsg(2).
type mmsghdr struct {
	header unix.Msghdr
	length uint32
}

// A batch is the memory that one system call points into.
type batch struct {
	headers [batchSize]mmsghdr
	vectors [batchSize]unix.Iovec
	names   [batchSize][unix.SizeofSockaddrInet6]byte
}

// A batcher calls recvmmsg and sendmmsg itself. x/net's wrappers allocate an
// address for each packet, and their calls wake the runtime's monitor thread,
// which on a lightly loaded server costs more than the call.
type batcher struct {
	raw     syscall.RawConn
	in, out batch
	slots   [batchSize][slotSize]byte

	// The writer's.
	write          func(fd uintptr) bool
	next, n, fails int
}

func newBatcher(conn *net.UDPConn) mover {
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil
	}
	b := &batcher{raw: raw}
	b.write = b.sendBatch
	for i := range batchSize {
		b.in.point(i, b.slots[i][:], unix.SizeofSockaddrInet6)
	}
	return b
}

func (b *batch) point(i int, data []byte, nameSize uint32) {
	b.vectors[i].Base = &data[0]
	b.vectors[i].SetLen(len(data))
	b.headers[i].header = unix.Msghdr{Name: &b.names[i][0], Namelen: nameSize, Iov: &b.vectors[i], Iovlen: 1}
}

func (b *batcher) receive(receive Receiver) error {
	// The runtime calls read again at the next event if it returns false.
	read := func(fd uintptr) (more bool) {
		n, _, errno := unix.RawSyscall6(unix.SYS_RECVMMSG, fd, uintptr(unsafe.Pointer(&b.in.headers[0])), batchSize, unix.MSG_DONTWAIT, 0, 0)
		if errno != 0 {
			return errno != unix.EAGAIN
		}
		for i := range n {
			h := &b.in.headers[i]
			receive(b.slots[i][:h.length], parseName(&b.in.names[i]))
			h.header.Namelen = unix.SizeofSockaddrInet6
		}
		return n == batchSize
	}
	for {
		for range batchesPerTurn {
			if err := b.raw.Read(read); err != nil {
				return err
			}
		}
		runtime.Gosched() // let the handlers of what was read have their turn
	}
}

func (b *batcher) send(q *queue) (failed int) {
	for packets := q.packets; len(packets) > 0; packets = packets[b.n:] {
		b.next, b.n, b.fails = 0, min(len(packets), batchSize), 0
		for i, out := range packets[:b.n] {
			b.out.point(i, q.bytes[out.start:out.end], putName(&b.out.names[i], out.to))
		}
		_ = b.raw.Write(b.write) // if the socket is closed, next stays behind
		failed += b.fails + b.n - b.next
		clear(b.out.vectors[:b.n]) // or they would keep the queue alive
	}
	return failed
}

func (b *batcher) sendBatch(fd uintptr) (done bool) {
	for b.next < b.n {
		n, _, errno := unix.RawSyscall6(unix.SYS_SENDMMSG, fd, uintptr(unsafe.Pointer(&b.out.headers[b.next])), uintptr(b.n-b.next), unix.MSG_DONTWAIT, 0, 0)
		switch errno {
		case 0:
			b.next += int(n)
		case unix.EAGAIN:
			return false
		case unix.EINTR:
		default: // one unreachable player must not cost the others their packets
			b.next, b.fails = b.next+1, b.fails+1
		}
	}
	return true
}

// parseName reads a sockaddr_in or sockaddr_in6. An IPv4 address on an IPv6
// socket stays mapped, which is how it must be given back.
func parseName(name *[unix.SizeofSockaddrInet6]byte) netip.AddrPort {
	port := binary.BigEndian.Uint16(name[2:])
	if binary.NativeEndian.Uint16(name[:]) == unix.AF_INET {
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(name[4:])), port)
	}
	addr := netip.AddrFrom16([16]byte(name[8:]))
	if scope := binary.NativeEndian.Uint32(name[24:]); scope != 0 {
		addr = addr.WithZone(strconv.FormatUint(uint64(scope), 10))
	}
	return netip.AddrPortFrom(addr, port)
}

func putName(name *[unix.SizeofSockaddrInet6]byte, to netip.AddrPort) (size uint32) {
	clear(name[:])
	binary.BigEndian.PutUint16(name[2:], to.Port())
	addr := to.Addr()
	if addr.Is4() {
		binary.NativeEndian.PutUint16(name[:], unix.AF_INET)
		*(*[4]byte)(name[4:]) = addr.As4()
		return unix.SizeofSockaddrInet4
	}
	binary.NativeEndian.PutUint16(name[:], unix.AF_INET6)
	*(*[16]byte)(name[8:]) = addr.As16()
	if zone := addr.Zone(); zone != "" {
		scope, _ := strconv.ParseUint(zone, 10, 32) // parseName wrote it
		binary.NativeEndian.PutUint32(name[24:], uint32(scope))
	}
	return unix.SizeofSockaddrInet6
}
