package bits

import (
	"math"
	"unicode/utf8"
)

// A Writer appends fields to a body. The zero Writer starts an empty one.
// It is for one goroutine.
type Writer struct {
	buf     []byte
	start   int // where the body begins in buf
	free    int // unused bits in the last byte
	failure failure
}

// NewWriter returns a Writer that appends to dst.
func NewWriter(dst []byte) *Writer { return &Writer{buf: dst, start: len(dst)} }

// Finish returns dst with the body appended, padded with zeros to a whole byte.
// After a failure it returns dst as it was, and the error.
func (w *Writer) Finish() ([]byte, error) {
	if err := w.failure.err(); err != nil {
		return w.buf[:w.start], err
	}
	return w.buf, nil
}

func (w *Writer) fail(reason string) {
	w.failure.set(reason, int64(len(w.buf)-w.start)*8-int64(w.free))
}

// put writes the low width bits of v.
func (w *Writer) put(v uint64, width int) {
	for width > 0 && w.failure.ok() {
		if w.free == 0 {
			w.buf, w.free = append(w.buf, 0), 8
		}
		n := min(width, w.free)
		w.buf[len(w.buf)-1] |= byte(v&(1<<n-1)) << (8 - w.free)
		v >>= n
		width -= n
		w.free -= n
	}
}

// Bool writes one bit.
func (w *Writer) Bool(v bool) {
	var bit uint64
	if v {
		bit = 1
	}
	w.put(bit, 1)
}

// Uint writes v in width bits, 0 to 64. It fails if v does not fit.
func (w *Writer) Uint(v uint64, width int) { w.field(v, width, v>>uint(width) == 0) }

// Int writes v in width bits, 0 to 64, as two's complement. It fails if v does
// not fit.
func (w *Writer) Int(v int64, width int) {
	w.field(uint64(v), width, signExtend(uint64(v), width) == v)
}

func (w *Writer) field(v uint64, width int, fits bool) {
	switch {
	case width < 0 || width > maxWidth:
		w.fail(badWidth)
	case !fits:
		w.fail(tooWide)
	default:
		w.put(v, width)
	}
}

// Uvarint writes v in 8 bits for every 7 that it needs.
func (w *Writer) Uvarint(v uint64) {
	for ; v >= 0x80; v >>= 7 {
		w.put(v|0x80, 8)
	}
	w.put(v, 8)
}

// Varint writes v in zigzag order (0, -1, 1, -2, …) as a Uvarint.
func (w *Writer) Varint(v int64) { w.Uvarint(uint64(v<<1) ^ uint64(v>>63)) }

// Mask writes up to 32 flags, a bit each, and returns what [Reader.Mask] will.
func (w *Writer) Mask(flags ...bool) Mask {
	if len(flags) > maxFlags {
		w.fail(badMask)
		return 0
	}
	var m Mask
	for i, set := range flags {
		if set {
			m |= 1 << i
		}
	}
	w.put(uint64(m), len(flags))
	return m
}

// Count writes the length of a list. It fails unless n is 0 to limit.
func (w *Writer) Count(n, limit int) {
	if n < 0 || n > limit {
		w.fail(overLimit)
	}
	w.Uvarint(uint64(n))
}

// Bytes writes a Count, padding up to the next byte, and b.
func (w *Writer) Bytes(b []byte, limit int) { putRun(w, b, limit) }

// Text writes s as Bytes. It fails if s is not UTF-8.
func (w *Writer) Text(s string, limit int) {
	if !utf8.ValidString(s) {
		w.fail(badText)
	}
	putRun(w, s, limit)
}

func putRun[Run string | []byte](w *Writer, run Run, limit int) {
	w.Count(len(run), limit)
	if w.failure.ok() {
		w.buf, w.free = append(w.buf, run...), 0
	}
}

// Coord writes the step of a that is nearest to v, the higher of two. A value
// beyond the axis, even an infinite one, is clamped to its end. NaN fails,
// because any step would show a place where nothing is.
func (w *Writer) Coord(v float64, a Axis) {
	switch _, width, ok := a.layout(); {
	case !ok:
		w.fail(badAxis)
	case math.IsNaN(v):
		w.fail(notANumber)
	default:
		w.put(uint64(a.steps(v)), width)
	}
}
