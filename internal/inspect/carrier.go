package inspect

import (
	"bytes"
	"encoding/binary"
	"sort"

	"github.com/evenstep/evenstep/internal/frame"
)

const (
	maxHTTPHead = 64 << 10
	// A WebSocket frame starts with these two, then a longer length and a mask.
	wsHeader        = 2
	wsBinary, wsFin = 0x02, 0x80
	wsMasked        = 0x80
)

type carrierKind uint8

const (
	undecided carrierKind = iota
	bare
	upgrading
	webSocket
	unreadable
)

// A carrier takes the frames' bytes out of what they travel in.
type carrier struct {
	kind  carrierKind
	buf   []byte
	at    int64 // the offset of buf
	spans []span

	// Of the WebSocket frame being read (RFC 6455, section 5.2).
	left    uint64
	mask    [4]byte
	masked  int
	control bool
}

// A span says that the frames' bytes from inner on were at outer in the input.
type span struct{ inner, outer int64 }

// Recognizes reports whether a connection's first bytes look like ours.
func Recognizes(start []byte) bool {
	if bytes.HasPrefix(start, magic) || isUpgrade(start) {
		return true
	}
	var c carrier
	n := c.readHeader(start)
	return n > 0 && start[0] == wsFin|wsBinary && len(start) >= n+2 && start[n]^c.mask[0] == magic[0] && start[n+1]^c.mask[1] == magic[1]
}

func isUpgrade(head []byte) bool {
	return bytes.Contains(bytes.ToLower(head), []byte("upgrade: websocket"))
}

func kindOf(start []byte) carrierKind {
	isHTTP, _ := frame.BeginsLikeHTTP(start)
	switch {
	case isHTTP, bytes.HasPrefix(start, []byte("HTTP/")):
		return upgrading
	case start[0] == wsFin|wsBinary:
		return webSocket
	case bytes.HasPrefix(start, []byte{0x16, 0x03}), bytes.HasPrefix(start, []byte{0x17, 0x03}):
		return unreadable
	}
	return bare
}

func (c *carrier) unwrap(s *Stream, b []byte) {
	c.buf = append(c.buf, b...)
	if c.kind == undecided && len(c.buf) >= len("OPTIONS ") {
		c.decide(s)
	}
	if c.kind == upgrading {
		head, _, whole := bytes.Cut(c.buf, []byte("\r\n\r\n"))
		if whole && isUpgrade(head) {
			c.kind = webSocket
			c.consume(len(head) + 4)
		} else if whole || len(head) > maxHTTPHead {
			c.kind = unreadable
			s.fault(c.at, "this is HTTP, and no WebSocket upgrade")
		}
	}
	switch c.kind {
	case bare:
		s.buf = append(s.buf, c.buf...)
		c.consume(len(c.buf))
	case webSocket:
		for c.readWebSocket(s) {
		}
	case unreadable:
		c.consume(len(c.buf))
	}
}

func (c *carrier) decide(s *Stream) {
	if c.kind = kindOf(c.buf); c.kind == unreadable {
		s.fault(c.at, "this is TLS; capture where it has been decrypted")
	}
}

func (c *carrier) consume(n int) { c.buf, c.at = c.buf[n:], c.at+int64(n) }

// readHeader returns the size of the WebSocket header that b starts with, or 0
// if it is not all there.
func (c *carrier) readHeader(b []byte) int {
	if len(b) < wsHeader {
		return 0
	}
	var length [8]byte
	var mask [4]byte
	lengthSize, maskSize := 0, int(b[1]/wsMasked)*len(mask)
	switch length[7] = b[1] &^ wsMasked; length[7] {
	case 126:
		lengthSize = 2
	case 127:
		lengthSize = 8
	}
	size := wsHeader + lengthSize + maskSize
	if len(b) < size {
		return 0
	}
	copy(length[len(length)-lengthSize:], b[wsHeader:])
	copy(mask[:maskSize], b[wsHeader+lengthSize:])
	c.left, c.mask, c.masked, c.control = binary.BigEndian.Uint64(length[:]), mask, 0, b[0]&0x08 != 0
	return size
}

// readWebSocket reports whether it made progress.
func (c *carrier) readWebSocket(s *Stream) bool {
	if c.left == 0 {
		n := c.readHeader(c.buf)
		if n > 0 && c.buf[0]&0x70 != 0 {
			s.fault(c.at, "this WebSocket frame is malformed or compressed, so nothing after it can be read")
			c.kind, c.left = unreadable, 0
			return false
		}
		c.consume(n)
		if !c.control && c.left > 0 {
			c.spans = append(c.spans, span{s.at + int64(len(s.buf)), c.at})
		}
		return n > 0
	}
	n := int(min(c.left, uint64(len(c.buf))))
	if !c.control {
		for i, b := range c.buf[:n] {
			s.buf = append(s.buf, b^c.mask[(c.masked+i)%len(c.mask)])
		}
	}
	c.left, c.masked = c.left-uint64(n), (c.masked+n)%len(c.mask)
	c.consume(n)
	return n > 0
}

// skip passes missing bytes. A WebSocket's next frame most likely starts right
// after them, unless they end inside the current one.
func (c *carrier) skip(missing int, inner int64) {
	c.consume(len(c.buf))
	c.at += int64(missing)
	c.left, c.masked = c.left-min(c.left, uint64(missing)), (c.masked+missing)%len(c.mask)
	c.spans = append(c.spans, span{inner, c.at})
}

func (c *carrier) end(s *Stream) {
	if c.kind == undecided && len(c.buf) > 0 {
		c.decide(s)
		c.unwrap(s, nil)
	}
	if c.kind == upgrading {
		s.fault(c.at, "the input ends inside an HTTP header")
	} else if c.kind == webSocket && (len(c.buf) > 0 || c.left > 0) {
		s.fault(c.at, "the input ends inside a WebSocket frame")
	}
}

// before returns how many spans start at or before inner.
func (c *carrier) before(inner int64) int {
	return sort.Search(len(c.spans), func(i int) bool { return c.spans[i].inner > inner })
}

func (c *carrier) offset(inner int64) int64 {
	if n := c.before(inner); n > 0 {
		return c.spans[n-1].outer + inner - c.spans[n-1].inner
	}
	return inner
}

func (c *carrier) forget(inner int64) { c.spans = c.spans[max(c.before(inner)-1, 0):] }
