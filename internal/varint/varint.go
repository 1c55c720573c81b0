// Package varint reads bodies that are made of varints and bytes.
package varint

import "encoding/binary"

// A Reader returns zeros from its first failure on, so check Bad once.
type Reader struct {
	Rest []byte
	Bad  bool
}

// Fail marks the body as malformed.
func (r *Reader) Fail() { r.Rest, r.Bad = nil, true }

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if b := r.Bytes(1); b != nil {
		return b[0]
	}
	return 0
}

// Bytes reads n bytes, which point into the body.
func (r *Reader) Bytes(n uint64) []byte {
	if n > uint64(len(r.Rest)) {
		r.Fail()
		return nil
	}
	b := r.Rest[:n:n]
	r.Rest = r.Rest[n:]
	return b
}

// Uint reads a number up to limit.
func (r *Reader) Uint(limit uint64) uint64 {
	v, n := binary.Uvarint(r.Rest)
	if n <= 0 || v > limit {
		r.Fail()
		return 0
	}
	r.Rest = r.Rest[n:]
	return v
}

// Int reads a zigzag number from -limit to limit.
func (r *Reader) Int(limit int64) int64 {
	v := r.Uint(2 * uint64(limit))
	return int64(v>>1) ^ -int64(v&1)
}
