package socket

import (
	"net"
	"sync"
)

// A reader waits on a small buffer while its connection is quiet, and borrows
// a large one while reads fill the small.
const (
	smallRead = 512
	largeRead = 16 << 10
	// quietReads is how many small reads in a row give the large buffer back.
	quietReads = 8
)

var largeBuffers = sync.Pool{New: func() any { return new([largeRead]byte) }}

type byteStream struct {
	net.Conn
	early []byte
}

// Tune sets a TCP connection up for low delay, and leaves any other alone.
func Tune(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetNoDelay(true) // Go's default, but the connection may be the caller's
		limitUnsent(tcp)
	}
}

// Bytes returns the Stream of a TCP or TLS connection, from which early has
// already been read.
func Bytes(conn net.Conn, early []byte) Stream { return &byteStream{conn, early} }

func (s *byteStream) feedEarly(c *Conn) {
	if len(s.early) > 0 {
		c.Feed(s.early)
	}
	s.early = nil
}

func (s *byteStream) Receive(c *Conn) {
	s.feedEarly(c)
	small := make([]byte, smallRead)
	for {
		n, err := s.Read(small)
		if n > 0 {
			c.Feed(small[:n])
		}
		if err != nil || n == smallRead && !s.receiveLarge(c) {
			return
		}
	}
}

// receiveLarge returns true when the connection is quiet again.
func (s *byteStream) receiveLarge(c *Conn) bool {
	large := largeBuffers.Get().(*[largeRead]byte)
	defer largeBuffers.Put(large)
	for quiet := 0; quiet < quietReads; quiet++ {
		n, err := s.Read(large[:])
		if n > 0 {
			c.Feed(large[:n])
		}
		if err != nil {
			return false
		}
		if n >= smallRead {
			quiet = -1
		}
	}
	return true
}

func (s *byteStream) Write(b []byte) error {
	_, err := s.Conn.Write(b)
	return err
}

func (s *byteStream) CloseWrite() {
	if half, ok := s.Conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite() // the deadline ends the connection anyway
	}
}
