package frame

import (
	"encoding/binary"

	"github.com/evenstep/evenstep/wire"
)

// A record is a message inside a batch. Queues hold records too, so that
// sending a batch is one copy.
//
//	| flags u8 | id u32 | length varint | envelope? body
const recordPrefix = 5

// AppendRecord appends m as one record, whatever its size.
func AppendRecord(dst []byte, m *Message) []byte {
	var space [2 + 2*binary.MaxVarintLen64]byte
	envelope, flags := appendEnvelope(space[:0], m, 0)
	dst = append(dst, flags, byte(m.ID), byte(m.ID>>8), byte(m.ID>>16), byte(m.ID>>24))
	dst = binary.AppendUvarint(dst, uint64(len(envelope)+len(m.Body)))
	dst = append(dst, envelope...)
	return append(dst, m.Body...)
}

// AppendPieces appends m as records that each fit in a batch.
func AppendPieces(dst []byte, m *Message) []byte {
	if len(m.Body) <= PieceSize {
		return AppendRecord(dst, m)
	}
	last := *m
	for len(last.Body) > PieceSize {
		dst = AppendRecord(dst, &Message{ID: m.ID, Fragment: true, Body: last.Body[:PieceSize]})
		last.Body = last.Body[PieceSize:]
	}
	return AppendRecord(dst, &last)
}

// ParseRecord fills m from the first record of b and returns the record's
// size, or 0 if it is malformed.
func ParseRecord(m *Message, b []byte) int {
	if len(b) <= recordPrefix || b[0]&^(flagFragment|flagEnvelope) != 0 {
		return 0
	}
	length, n := binary.Uvarint(b[recordPrefix:])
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
