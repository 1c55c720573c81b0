// Package unpack reads little-endian fields off the front of untrusted bytes.
// It imports nothing heavy, as WebAssembly modules link it.
package unpack

import "encoding/binary"

// A Reader yields zeros once the bytes have run out, so that a parser need
// check only once, with Short or Done.
type Reader struct {
	rest  []byte
	short bool
}

// New returns a reader of data. What it returns shares data's memory.
func New(data []byte) Reader { return Reader{rest: data} }

// Take reads n bytes, or none if there are fewer.
func (r *Reader) Take(n int) []byte {
	if n < 0 || n > len(r.rest) {
		r.rest, r.short = nil, true
		return nil
	}
	taken := r.rest[:n:n]
	r.rest = r.rest[n:]
	return taken
}

//go:noinline
func (r *Reader) number(size int) uint64 {
	var all [8]byte
	copy(all[:], r.Take(size))
	return binary.LittleEndian.Uint64(all[:])
}

func (r *Reader) Uint8() uint8   { return uint8(r.number(1)) }
func (r *Reader) Uint16() uint16 { return uint16(r.number(2)) }
func (r *Reader) Uint32() uint32 { return uint32(r.number(4)) }
func (r *Reader) Uint64() uint64 { return r.number(8) }

// Count reads the 32-bit count of items that take at least each bytes. It is 0
// if they cannot all follow, so it is safe to size an allocation with.
func (r *Reader) Count(each int) int {
	n := r.number(4)
	if n > uint64(len(r.rest)/each) {
		r.Take(-1)
		return 0
	}
	return int(n)
}

// Bytes reads what AppendBytes wrote.
func (r *Reader) Bytes() []byte { return r.Take(r.Count(1)) }

// Short reports whether a read has passed the end.
func (r *Reader) Short() bool { return r.short }

// Done reports whether the reads have used exactly all of the bytes.
func (r *Reader) Done() bool { return !r.short && len(r.rest) == 0 }

// AppendUint appends the low size bytes of v. Inlined, each use would add
// hundreds of bytes to a module.
//
//go:noinline
func AppendUint(buf []byte, v uint64, size int) []byte {
	var all [8]byte
	binary.LittleEndian.PutUint64(all[:], v)
	return append(buf, all[:size]...)
}

// AppendBytes appends data after its 32-bit length.
//
//go:noinline
func AppendBytes(buf, data []byte) []byte {
	return append(AppendUint(buf, uint64(len(data)), 4), data...)
}
