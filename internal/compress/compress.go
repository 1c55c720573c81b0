// Package compress shrinks and inflates the body of one message. A packed body
// is the varint length of the original, then the codec's own format.
//
// Everything here is safe for concurrent use and starts no goroutine. It
// imports nothing else of Evenstep.
package compress

import (
	"encoding/binary"
	"errors"
	"slices"
	"strconv"
	"sync"
)

// A Codec is a compression format. Its value is what a frame's flags carry.
type Codec uint8

// The codecs.
const (
	None   Codec = 0
	LZ4    Codec = 1 // the block format
	Zstd   Codec = 2 // one frame, RFC 8878
	Zlib   Codec = 3 // RFC 1950
	Snappy Codec = 4 // the block format
)

// The reasons for which Inflate refuses a body.
var (
	ErrTooLarge = errors.New("compress: the stated length is over the limit")
	ErrUnknown  = errors.New("compress: unknown codec")
	ErrCorrupt  = errors.New("compress: the data does not inflate to its stated length")
)

type format struct {
	name string
	// shrink returns the compressed form of body, reusing the memory of the
	// empty buf, or nothing if it gives up.
	shrink func(buf, body []byte) []byte
	// fill reports whether all of data inflates to exactly len(out) bytes, which
	// it has then written to out. The capacity of out is its length.
	fill func(out, data []byte) bool
}

var formats = [...]format{
	LZ4:    {"lz4", shrinkLZ4, fillLZ4},
	Zstd:   {"zstd", shrinkZstd, fillZstd},
	Zlib:   {"zlib", shrinkZlib, fillZlib},
	Snappy: {"snappy", shrinkSnappy, fillSnappy},
}

func (c Codec) known() bool { return c != None && int(c) < len(formats) }

// String returns the name that hello uses for c.
func (c Codec) String() string {
	switch {
	case c == None:
		return "none"
	case c.known():
		return formats[c].name
	}
	return "codec " + strconv.Itoa(int(c))
}

// Parse returns the codec that hello calls name. None cannot be offered, so it
// has no name here.
func Parse(name string) (Codec, bool) {
	for c := LZ4; c.known(); c++ {
		if formats[c].name == name {
			return c, true
		}
	}
	return None, false
}

// Compressing into scratch memory keeps a failed attempt from growing the
// caller's buffer.
var scratch = sync.Pool{New: func() any { return new([]byte) }}

// maxScratch is the largest buffer that is kept for the next message.
const maxScratch = 2 << 20

// Append appends the varint length of body and then its compressed form. If
// that is not shorter than body, or c is None or unknown, it returns dst
// unchanged and false. Body may lie in the spare capacity of dst.
func (c Codec) Append(dst, body []byte) ([]byte, bool) {
	if !c.known() || len(body) == 0 {
		return dst, false
	}
	buf := scratch.Get().(*[]byte)
	defer scratch.Put(buf)
	data := formats[c].shrink((*buf)[:0], body)
	if cap(data) > cap(*buf) && cap(data) <= maxScratch {
		*buf = data
	}
	var length [binary.MaxVarintLen64]byte
	n := binary.PutUvarint(length[:], uint64(len(body)))
	if len(data) == 0 || n+len(data) >= len(body) {
		return dst, false
	}
	return append(append(dst, length[:n]...), data...), true
}

// Inflate appends the original of a packed body, or returns dst unchanged and
// one of this package's errors. Packed must not lie in the spare capacity of
// dst.
//
// It returns ErrTooLarge before allocating if the stated length is over limit.
// Whatever the data claims, it then takes memory only for the stated length
// and a fixed working space, and stops once the data outgrows that length.
func (c Codec) Inflate(dst, packed []byte, limit int) ([]byte, error) {
	if !c.known() {
		return dst, ErrUnknown
	}
	stated, n := binary.Uvarint(packed)
	switch {
	case n <= 0:
		return dst, ErrCorrupt
	case limit < 0 || stated > uint64(limit):
		return dst, ErrTooLarge
	}
	end := len(dst) + int(stated)
	grown := slices.Grow(dst, int(stated))
	if n == len(packed) || !formats[c].fill(grown[len(dst):end:end], packed[n:]) {
		return dst, ErrCorrupt
	}
	return grown[:end], nil
}
