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

// echoInBatches makes one raw recvmmsg and one sendmmsg on the same memory.
func echoInBatches(conn *net.UDPConn) error {
	const batch = 64
	var (
		headers [batch]struct {
			unix.Msghdr
			length uint32
		}
		vectors [batch]unix.Iovec
		names   [batch][unix.SizeofSockaddrInet4]byte
		packets [batch][1500]byte
	)
	for i := range batch {
		vectors[i].Base = &packets[i][0]
		vectors[i].SetLen(len(packets[i]))
		headers[i].Msghdr = unix.Msghdr{Name: &names[i][0], Namelen: unix.SizeofSockaddrInet4, Iov: &vectors[i], Iovlen: 1}
	}
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	keys := keyring{}
	return raw.Read(func(fd uintptr) bool {
		for {
			n, _, errno := unix.RawSyscall6(unix.SYS_RECVMMSG, fd, uintptr(unsafe.Pointer(&headers[0])), batch, 0, 0, 0)
			if errno != 0 {
				return false
			}
			for i := range n {
				keys.answer(packets[i][:headers[i].length])
				vectors[i].SetLen(int(headers[i].length))
			}
			// The load generator notices what is missing.
			_, _, _ = unix.RawSyscall6(unix.SYS_SENDMMSG, fd, uintptr(unsafe.Pointer(&headers[0])), n, 0, 0, 0)
			for i := range n {
				vectors[i].SetLen(len(packets[i]))
			}
			if n < batch {
				return false
			}
		}
	})
}
