package kcp

import (
	"encoding/binary"

	"github.com/xtaci/kcp-go/v5"
)

// A packet is
//
//	| kind u8 | id u64 | body
//
// The client draws the id at random for each connection.
type packet struct {
	kind kind
	id   uint64
	body []byte
}

type kind byte

const (
	hello     kind = 0x11 // client: a cookie, zero at first
	challenge kind = 0x12 // server: the cookie to send back
	welcome   kind = 0x13 // server: KCP's conv, u32
	data      kind = 0x14 // KCP segments
	reset     kind = 0x15 // nothing: the sender does not have that connection
)

const (
	maxPacket  = 1200
	headerSize = 9
	cookieSize = 16
	// maxMessage fills a segment, so KCP never fragments.
	maxMessage = maxPacket - headerSize - kcp.IKCP_OVERHEAD
)

// The first byte of each KCP message.
const (
	moreBytes  = 0
	endOfBytes = 1
)

func (p packet) appendTo(dst []byte) []byte {
	return append(binary.LittleEndian.AppendUint64(append(dst, byte(p.kind)), p.id), p.body...)
}

// conv is that of a welcome or a data packet.
func (p packet) conv() uint32 { return binary.LittleEndian.Uint32(p.body) }

// parse borrows b.
func parse(b []byte) (p packet, ok bool) {
	if len(b) < headerSize || len(b) > maxPacket {
		return p, false
	}
	p = packet{kind(b[0]), binary.LittleEndian.Uint64(b[1:]), b[headerSize:]}
	switch p.kind {
	case hello, challenge:
		return p, len(p.body) == cookieSize
	case welcome:
		return p, len(p.body) == 4
	case data:
		return p, wholeSegments(p.body)
	case reset:
		return p, len(p.body) == 0
	}
	return p, false
}

// wholeSegments checks what kcp-go trusts: it takes a length for an int, which
// can be negative on 32 bits, and it stalls on a fragment or an empty message.
//
//	0      4     5     6     8    12   16    20    24
//	| conv | cmd | frg | wnd | ts | sn | una | len | message
func wholeSegments(b []byte) bool {
	for len(b) >= kcp.IKCP_OVERHEAD {
		cmd, fragment, length := b[4], b[5], binary.LittleEndian.Uint32(b[20:])
		b = b[kcp.IKCP_OVERHEAD:]
		if fragment != 0 || length > uint32(len(b)) || (cmd == kcp.IKCP_CMD_PUSH) != (length > 0) {
			return false
		}
		if b = b[length:]; len(b) == 0 {
			return true
		}
	}
	return false
}
