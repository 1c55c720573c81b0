// Package frame reads and writes the bytes of a stream: frames, envelopes and
// the records of a batch. docs/protocol.md is its specification. It does no
// I/O and reads no clock.
//
//	0       2         3       4      8          12       16     20
//	| magic | version | flags |  id  | sequence | length | crc  | envelope? body
package frame

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/evenstep/evenstep/wire"
)

// Sizes, in bytes.
const (
	HeaderSize = 20
	// MaxBatch bounds the records of one batch frame.
	MaxBatch = 16 << 10
	// PieceSize is the body of a fragment; its record fits in a batch.
	PieceSize = 16000
	// MinPiece keeps a peer from spending our time on tiny fragments.
	MinPiece = 1 << 10
	// MaxPing bounds the body of a ping.
	MaxPing = 64

	maxEnvelope = 256
)

const (
	magic0, magic1 = 0x4D, 0x47
	version        = 1

	flagCodec    = 0x07
	flagSealed   = 0x08
	flagFragment = 0x10
	flagBatch    = 0x20
	flagEnvelope = 0x40
	flagReserved = 0x80
)

// The ids whose bodies are not protobuf.
const (
	Ping   wire.ID = 0x101
	Pong   wire.ID = 0x102
	Ack    wire.ID = 0x603
	batch  wire.ID = 0x803
	Settle wire.ID = 0x903
)

// A Message is a whole message or a piece of one. Body is borrowed from the
// buffer that it was parsed from.
type Message struct {
	ID       wire.ID
	Fragment bool // more pieces follow
	Error    bool // Body is an Error
	Sealed   bool
	Codec    uint8 // of compression, or 0
	Class    wire.Class
	Keyed    bool // Key counts, even if it is 0
	Call     uint64
	Seat     uint64
	Key      uint64
	Stamp    uint64
	Body     []byte
}

// Numbered reports whether m's class is one that is numbered and replayed.
func (m *Message) Numbered() bool { return m.Class == wire.Control || m.Class == wire.Notice }

// A Frame holds one Message or, if Batch is set, records in Body.
type Frame struct {
	Message
	Batch bool
	Seq   uint32
	Ack   uint64
}

// Seq shortens a message's number for the header, skipping 0.
func Seq(number uint64) uint32 { return uint32((number-1)%(1<<32-1)) + 1 }

// Append appends the encoding of f to dst.
func Append(dst []byte, f *Frame) []byte {
	start := len(dst)
	dst = append(dst, make([]byte, HeaderSize)...)
	dst, flags := appendEnvelope(dst, &f.Message, f.Ack)
	dst = append(dst, f.Body...)
	id := f.ID
	if f.Batch {
		id, flags = batch, flags|flagBatch
	}
	header, body := dst[start:start+HeaderSize], dst[start+HeaderSize:]
	header[0], header[1], header[2], header[3] = magic0, magic1, version, flags
	binary.LittleEndian.PutUint32(header[4:], uint32(id))
	binary.LittleEndian.PutUint32(header[8:], f.Seq)
	binary.LittleEndian.PutUint32(header[12:], uint32(len(body)))
	binary.LittleEndian.PutUint32(header[16:], crc32.ChecksumIEEE(body))
	return dst
}

// Core reports whether id belongs to sessions, rooms or transfers. The modules
// above those, such as the world's, travel as a game's do.
func Core(id wire.ID) bool { return id.Reserved() && id.Module() < 242 }
