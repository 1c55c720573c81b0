package lane

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/evenstep/evenstep/internal/varint"
)

// A packet is
//
//	0      1         5               13
//	| 0x05 | lane id | packet number | flags ack? challenge? response? fragment? payload | tag
//	                                 \----------------- encrypted ----------------------/
const (
	// MaxPacket fits inside a 1,200-byte QUIC packet too.
	MaxPacket = 1150
	// MaxPayload leaves room for the longest header.
	MaxPayload = 1080

	packetType = 0x05
	headerSize = 13
	minPacket  = headerSize + 1 + 16

	flagAsks      = 0x01
	flagAck       = 0x02
	flagChallenge = 0x04
	flagResponse  = 0x08
	flagFragment  = 0x10

	delayUnit = 100 * time.Microsecond
	// maxDelay keeps an acknowledgement's delay to three bytes.
	maxDelay = 1<<21 - 1
)

// ParseID returns the id of the lane that a packet claims to be for.
func ParseID(b []byte) (id uint32, ok bool) {
	if len(b) < minPacket || len(b) > MaxPacket || b[0] != packetType {
		return 0, false
	}
	return binary.LittleEndian.Uint32(b[1:]), true
}

// contents are a packet's plaintext. A field counts only if its flag is set.
type contents struct {
	flags               byte
	ack                 ack
	challenge, response [8]byte
	piece               piece
	payload             []byte
}

type ack struct {
	highest uint64
	below   uint32
	delay   time.Duration
}

type piece struct {
	group        uint32
	index, count uint8
}

// appendHead appends all but the payload.
func (c *contents) appendHead(dst []byte) []byte {
	dst = append(dst, c.flags)
	if c.flags&flagAck != 0 {
		dst = binary.LittleEndian.AppendUint32(binary.AppendUvarint(dst, c.ack.highest), c.ack.below)
		dst = binary.AppendUvarint(dst, uint64(min(c.ack.delay/delayUnit, maxDelay)))
	}
	if c.flags&flagChallenge != 0 {
		dst = append(dst, c.challenge[:]...)
	}
	if c.flags&flagResponse != 0 {
		dst = append(dst, c.response[:]...)
	}
	if c.flags&flagFragment != 0 {
		dst = append(binary.LittleEndian.AppendUint32(dst, c.piece.group), c.piece.index, c.piece.count)
	}
	return dst
}

func (c *contents) parse(b []byte) bool {
	r := reader{varint.Reader{Rest: b}}
	c.flags = r.take(1)[0]
	if c.flags&flagAck != 0 {
		c.ack.highest, c.ack.below = r.Uint(math.MaxUint64), binary.LittleEndian.Uint32(r.take(4))
		c.ack.delay = time.Duration(min(r.Uint(math.MaxUint64), maxDelay)) * delayUnit
	}
	if c.flags&flagChallenge != 0 {
		c.challenge = [8]byte(r.take(8))
	}
	if c.flags&flagResponse != 0 {
		c.response = [8]byte(r.take(8))
	}
	if c.flags&flagFragment != 0 {
		p := r.take(6)
		c.piece = piece{binary.LittleEndian.Uint32(p), p[4], p[5]}
	}
	c.payload = r.Rest
	return !r.Bad && c.flags < flagFragment<<1 && len(c.payload) <= MaxPayload
}

// A reader yields zeros once its bytes have run out.
type reader struct{ varint.Reader }

var zeros [8]byte

func (r *reader) take(n uint64) []byte {
	if b := r.Bytes(n); b != nil {
		return b
	}
	return zeros[:n]
}
