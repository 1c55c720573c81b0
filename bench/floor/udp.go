package main

import (
	"encoding/binary"
	"fmt"
	"log"
	"net"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/evenstep/evenstep/bench/internal/datagram"
)

type keyring map[uint32]datagram.Keys

// answer turns a packet into its echo, in place.
func (k keyring) answer(packet []byte) {
	client := binary.LittleEndian.Uint32(packet)
	keys, known := k[client]
	if !known {
		keys = datagram.KeysOf(client)
		k[client] = keys
	}
	nonce, body := packet[:datagram.HeaderSize], packet[datagram.HeaderSize:]
	plain, err := keys.Up.Open(body[:0], nonce, body, nil)
	if err != nil {
		log.Fatal(err)
	}
	keys.Down.Seal(plain[:0], nonce, plain, nil)
}

func listenUDP() *net.UDPConn {
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err == nil {
		err = conn.SetReadBuffer(4 << 20)
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(conn.LocalAddr())
	return conn
}

// echoPlainly uses only package net.
func echoPlainly(conn *net.UDPConn) error {
	keys, buf := keyring{}, make([]byte, 1500)
	for {
		n, from, err := conn.ReadFromUDPAddrPort(buf)
		if err != nil {
			return err
		}
		keys.answer(buf[:n])
		if _, err := conn.WriteToUDPAddrPort(buf[:n], from); err != nil {
			return err
		}
	}
}

const batchSize = 64

// A batch is the memory of one recvmmsg or sendmmsg.
type batch struct {
	headers [batchSize]struct {
		unix.Msghdr
		length uint32
	}
	vectors [batchSize]unix.Iovec
	names   [batchSize][unix.SizeofSockaddrInet4]byte
	packets [batchSize][1500]byte
}

func newBatch() *batch {
	b := new(batch)
	for i := range batchSize {
		b.vectors[i].Base = &b.packets[i][0]
		b.vectors[i].SetLen(len(b.packets[i]))
		b.headers[i].Msghdr = unix.Msghdr{Name: &b.names[i][0], Namelen: unix.SizeofSockaddrInet4, Iov: &b.vectors[i], Iovlen: 1}
	}
	return b
}

// call returns how many packets moved. The load generator notices what is missing.
func (b *batch) call(trap, fd uintptr, count int) int {
	n, _, errno := unix.RawSyscall6(trap, fd, uintptr(unsafe.Pointer(&b.headers[0])), uintptr(count), 0, 0, 0)
	if errno != 0 {
		return 0
	}
	return int(n)
}

// echoInBatches makes one raw recvmmsg and one sendmmsg on the same memory.
func echoInBatches(conn *net.UDPConn) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	b, keys := newBatch(), keyring{}
	return raw.Read(func(fd uintptr) bool {
		for {
			n := b.call(unix.SYS_RECVMMSG, fd, batchSize)
			if n == 0 {
				return false
			}
			for i := range n {
				keys.answer(b.packets[i][:b.headers[i].length])
				b.vectors[i].SetLen(int(b.headers[i].length))
			}
			b.call(unix.SYS_SENDMMSG, fd, n)
			for i := range n {
				b.vectors[i].SetLen(len(b.packets[i]))
			}
			if n < batchSize {
				return false
			}
		}
	})
}
