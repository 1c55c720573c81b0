// Package lockstep is the packed format that a battle's relay and its players
// exchange, which docs/battle-protocol.md specifies, and the rules that both
// must apply alike.
//
// It goes into WebAssembly, so it imports only sim and light parts of the
// standard library. That rules out wire/bits, which needs fmt.
package lockstep

import (
	"encoding/binary"
	"errors"
	"math/bits"
)

// ErrMalformed is the error for bytes that no peer of this version writes.
var ErrMalformed = errors.New("battle: a malformed message")

// A Writer appends fields, lowest bit first.
type Writer struct {
	buf  []byte
	size int // in bits
}

// Reset empties w and keeps its memory.
func (w *Writer) Reset() { w.buf, w.size = w.buf[:0], 0 }

// Bytes returns what was written, padded with zeros. It is valid until Reset.
func (w *Writer) Bytes() []byte { return w.buf }

func (w *Writer) uint(v uint64, width int) {
	if width > 56 {
		w.uint(v, 32)
		v, width = v>>32, width-32
	}
	v &= 1<<width - 1
	whole, used := w.size/8, w.size%8
	if used > 0 {
		v = v<<used | uint64(w.buf[whole])
	}
	w.size += width
	w.buf = binary.LittleEndian.AppendUint64(w.buf[:whole], v)[:(w.size+7)/8]
}

func (w *Writer) flag(set bool) bool {
	var v uint64
	if set {
		v = 1
	}
	w.uint(v, 1)
	return set
}

// number writes an exponential Golomb code of that order. v is below 2⁴⁸.
func (w *Writer) number(v uint64, order int) {
	v += 1 << order
	width := bits.Len64(v) - 1
	w.uint(1<<(width-order), width-order+1)
	w.uint(v, width)
}

func (w *Writer) blob(b []byte) {
	w.number(uint64(len(b)), 4)
	w.buf = append(w.buf, b...)
	w.size = 8 * len(w.buf)
}

// copy appends the bits of src from one offset to another.
func (w *Writer) copy(src []byte, from, to int) {
	for r := (Reader{buf: src, at: from}); r.at < to; {
		width := min(56, to-r.at)
		w.uint(r.uint(width), width)
	}
}

// A Reader takes fields from bytes that may be hostile. After a failure every
// read gives zero.
type Reader struct {
	buf    []byte
	at     int // in bits
	failed bool
}

func (r *Reader) require(ok bool) { r.failed = r.failed || !ok }

func (r *Reader) uint(width int) uint64 {
	if width > 56 {
		low := r.uint(32)
		return low | r.uint(width-32)<<32
	}
	if r.require(r.at+width <= 8*len(r.buf)); r.failed {
		return 0
	}
	word := r.buf
	if len(word) < 8 {
		var padded [8]byte
		copy(padded[:], word)
		word = padded[:]
	}
	// Near the end, the last eight bytes hold the field.
	start := min(r.at/8, len(word)-8)
	v := binary.LittleEndian.Uint64(word[start:]) >> (r.at - 8*start)
	r.at += width
	return v & (1<<width - 1)
}

func (r *Reader) flag() bool { return r.uint(1) == 1 }

func (r *Reader) upTo(limit, v uint64) uint64 {
	if r.require(v <= limit); r.failed {
		return 0
	}
	return v
}

func (r *Reader) number(order int, limit uint64) uint64 {
	width := order
	for !r.flag() {
		if r.require(width < 48); r.failed {
			return 0
		}
		width++
	}
	return r.upTo(limit, r.uint(width)+1<<width-1<<order)
}

func (r *Reader) count(order, limit int) int { return int(r.number(order, uint64(limit))) }

// index reads a number below n, in as few bits as hold n-1.
func (r *Reader) index(n int) int { return int(r.upTo(uint64(n-1), r.uint(widthOf(n)))) }

func (w *Writer) index(i, n int) { w.uint(uint64(i), widthOf(n)) }

func widthOf(n int) int { return bits.Len(uint(n - 1)) }

// blob points into the reader's bytes.
func (r *Reader) blob(limit int) []byte {
	size := r.count(4, limit)
	start := (r.at + 7) / 8
	if r.require(size <= len(r.buf)-start); r.failed {
		return nil
	}
	r.at = 8 * (start + size)
	return r.buf[start : start+size : start+size]
}

// finish fails unless only padding is left.
func (r *Reader) finish() error {
	if left := 8*len(r.buf) - r.at; left >= 8 || r.uint(left) != 0 || r.failed {
		return ErrMalformed
	}
	return nil
}
