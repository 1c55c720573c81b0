package frame

import (
	"encoding/binary"
	"math"

	"github.com/evenstep/evenstep/internal/varint"
	"github.com/evenstep/evenstep/wire"
)

// An envelope is
//
//	| length u8 | mask varint | a varint for each set bit that has a value
const (
	hasAck   = 0x01
	hasCall  = 0x02
	hasError = 0x04
	hasSeat  = 0x08
	hasClass = 0x10
	hasKey   = 0x20
	hasStamp = 0x40
)

// appendEnvelope appends m's envelope, if it needs one, and returns its flags.
func appendEnvelope(dst []byte, m *Message, ack uint64) (_ []byte, flags byte) {
	flags = m.Codec & flagCodec
	if m.Fragment {
		flags |= flagFragment
	}
	if m.Sealed {
		flags |= flagSealed
	}
	if ack|m.Call|m.Seat|m.Stamp == 0 && m.Class == 0 && !m.Error && !m.Keyed {
		return dst, flags
	}
	start := len(dst)
	dst = append(dst, 0, 0)
	var mask byte
	if ack != 0 {
		mask |= hasAck
		dst = binary.AppendUvarint(dst, ack)
	}
	if m.Call != 0 {
		mask |= hasCall
		dst = binary.AppendUvarint(dst, m.Call)
	}
	if m.Error {
		mask |= hasError
	}
	if m.Seat != 0 {
		mask |= hasSeat
		dst = binary.AppendUvarint(dst, m.Seat)
	}
	if m.Class != 0 {
		mask |= hasClass
		dst = append(dst, byte(m.Class))
	}
	if m.Keyed {
		mask |= hasKey
		dst = binary.AppendUvarint(dst, m.Key)
	}
	if m.Stamp != 0 {
		mask |= hasStamp
		dst = binary.AppendUvarint(dst, m.Stamp)
	}
	dst[start], dst[start+1] = byte(len(dst)-start-1), mask
	return dst, flags | flagEnvelope
}

// parseBody sets all of m but its ID from the flags and bytes of a frame or a
// record.
func parseBody(m *Message, flags byte, b []byte) (ack uint64, ok bool) {
	m.Fragment, m.Sealed, m.Codec = flags&flagFragment != 0, flags&flagSealed != 0, flags&flagCodec
	m.Error, m.Class, m.Keyed, m.Call, m.Seat, m.Key, m.Stamp = false, 0, false, 0, 0, 0, 0
	if flags&flagEnvelope == 0 {
		m.Body = b
		return 0, true
	}
	if len(b) == 0 || int(b[0]) >= len(b) {
		return 0, false
	}
	end := 1 + int(b[0])
	// Most envelopes hold one number: a call's or a seat's.
	if end > 2 && (b[1] == hasCall || b[1] == hasSeat) {
		number, n := binary.Uvarint(b[2:end])
		if m.Body = b[end:]; b[1] == hasCall {
			m.Call = number
		} else {
			m.Seat = number
		}
		return 0, n > 0
	}
	fields := varint.Reader{Rest: b[1:end]}
	mask := fields.Uint(math.MaxUint64)
	if mask&hasAck != 0 {
		ack = fields.Uint(math.MaxUint64)
	}
	if mask&hasCall != 0 {
		m.Call = fields.Uint(math.MaxUint64)
	}
	m.Error = mask&hasError != 0
	if mask&hasSeat != 0 {
		m.Seat = fields.Uint(math.MaxUint64)
	}
	var class uint64
	if mask&hasClass != 0 {
		class = fields.Uint(math.MaxUint64)
	}
	if m.Keyed = mask&hasKey != 0; m.Keyed {
		m.Key = fields.Uint(math.MaxUint64)
	}
	if mask&hasStamp != 0 {
		m.Stamp = fields.Uint(math.MaxUint64)
	}
	m.Class, m.Body = wire.Class(class), b[end:]
	return ack, !fields.Bad && class <= uint64(wire.Notice)
}
