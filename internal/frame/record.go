package frame

import (
	"encoding/binary"
	"slices"

	"github.com/evenstep/evenstep/wire"
)

// A record is a message inside a batch. Queues hold records too, so that
// sending a batch is one copy.
//
//	| flags u8 | id u32 | length varint | envelope? body
const recordPrefix = 5

// AppendRecord appends m as one record, whatever its size.
func AppendRecord(dst []byte, m *Message) []byte {
	start := len(dst)
	dst = append(dst, 0, byte(m.ID), byte(m.ID>>8), byte(m.ID>>16), byte(m.ID>>24), 0)
	dst, flags := appendEnvelope(dst, m, 0)
	dst[start] = flags
	at := start + recordPrefix
	if length := len(dst) - (at + 1) + len(m.Body); length < 0x80 {
		dst[at] = byte(length)
	} else {
		var space [binary.MaxVarintLen64]byte
		dst = slices.Replace(dst, at, at+1, binary.AppendUvarint(space[:0], uint64(length))...)
	}
	return append(dst, m.Body...)
}

// AppendPieces appends m as records that each fit in a batch.
func AppendPieces(dst []byte, m *Message) []byte {
	if len(m.Body) <= PieceSize {
		return AppendRecord(dst, m)
	}
	last := *m
	for len(last.Body) > PieceSize {
		dst = AppendRecord(dst, &Message{ID: m.ID, Fragment: true, Class: m.Class, Body: last.Body[:PieceSize]})
		last.Body = last.Body[PieceSize:]
	}
	return AppendRecord(dst, &last)
}

// ParseRecord fills m from the first record of b and returns the record's
// size, or 0 if it is malformed.
func ParseRecord(m *Message, b []byte) int {
	if len(b) <= recordPrefix || b[0]&(flagBatch|flagReserved) != 0 {
		return 0
	}
	length, n := uint64(b[recordPrefix]), 1
	if length >= 0x80 {
		length, n = binary.Uvarint(b[recordPrefix:])
	}
	start := recordPrefix + n
	if n <= 0 || length > uint64(len(b)-start) {
		return 0
	}
	end := start + int(length)
	m.ID = wire.ID(binary.LittleEndian.Uint32(b[1:]))
	if ack, ok := parseBody(m, b[0], b[start:end]); !ok || ack != 0 {
		return 0
	}
	return end
}

// RecordSize returns the size of the first record of b, which this package
// wrote.
func RecordSize(b []byte) int {
	if length := b[recordPrefix]; length < 0x80 {
		return recordPrefix + 1 + int(length)
	}
	length, n := binary.Uvarint(b[recordPrefix:])
	return recordPrefix + n + int(length)
}

// An Address makes the records of many messages for one seat, several times
// faster than AppendPieces.
type Address struct {
	seat uint64
	head [24]byte // a record up to its body, but for id and length
	size int
}

// AddressTo returns the Address of a seat.
func AddressTo(seat uint64) Address {
	a := Address{seat: seat}
	a.size = len(AppendRecord(a.head[:0], &Message{Seat: seat}))
	return a
}

// Append is AppendPieces for a message that has only a seat in its envelope.
func (a *Address) Append(dst []byte, id wire.ID, body []byte) []byte {
	length := a.size - (recordPrefix + 1) + len(body)
	if length >= 0x80 {
		return AppendPieces(dst, &Message{ID: id, Seat: a.seat, Body: body})
	}
	start := len(dst)
	dst = slices.Grow(dst, len(a.head)+len(body))
	head := (*[len(a.head)]byte)(dst[start:cap(dst)])
	*head = a.head
	binary.LittleEndian.PutUint32(head[1:], uint32(id))
	head[recordPrefix] = byte(length)
	return append(dst[:start+a.size], body...)
}
