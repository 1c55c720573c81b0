package bits

import "unicode/utf8"

// A Reader takes fields from a body, which may be hostile. From the first
// failure on, every read returns zero. It accepts only what a [Writer] writes,
// so equal values have equal bodies. It is for one goroutine.
type Reader struct {
	body    []byte
	at      int64 // in bits
	failure failure
}

// NewReader returns a Reader at the start of body.
func NewReader(body []byte) *Reader { return &Reader{body: body} }

// Err returns the first failure so far. Use it in place of Finish to ignore
// fields that a newer sender has added at the end.
func (r *Reader) Err() error { return r.failure.err() }

// Finish returns the first failure, or an error if anything but padding is left.
func (r *Reader) Finish() error {
	r.align()
	if r.left() > 0 {
		r.fail(leftOver)
	}
	return r.Err()
}

func (r *Reader) fail(reason string) { r.failure.set(reason, r.at) }

func (r *Reader) left() int64 { return int64(len(r.body))*8 - r.at }

func (r *Reader) align() {
	if r.Uint(int(-r.at&7)) != 0 {
		r.fail(badPadding)
	}
}

// Bool reads one bit.
func (r *Reader) Bool() bool { return r.Uint(1) != 0 }

// Uint reads width bits, 0 to 64.
func (r *Reader) Uint(width int) uint64 {
	if width < 0 || width > maxWidth {
		r.fail(badWidth)
	} else if int64(width) > r.left() {
		r.fail(truncated)
	}
	if !r.failure.ok() {
		return 0
	}
	var v uint64
	for got := 0; got < width; {
		used := int(r.at & 7)
		n := min(width-got, 8-used)
		v |= (uint64(r.body[r.at>>3]) >> used & (1<<n - 1)) << got
		got += n
		r.at += int64(n)
	}
	return v
}

// Int reads width bits, 0 to 64, as two's complement.
func (r *Reader) Int(width int) int64 { return signExtend(r.Uint(width), width) }

// Uvarint reads what [Writer.Uvarint] wrote.
func (r *Reader) Uvarint() uint64 {
	var v uint64
	for shift := 0; ; shift += 7 {
		group := r.Uint(8)
		if shift > 0 && group == 0 || shift == 63 && group > 1 {
			r.fail(badVarint)
			return 0
		}
		v |= group & 0x7F << shift
		if group < 0x80 {
			return v
		}
	}
}

// Varint reads what [Writer.Varint] wrote.
func (r *Reader) Varint() int64 {
	v := r.Uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

// Mask reads n flags, 0 to 32.
func (r *Reader) Mask(n int) Mask {
	if n < 0 || n > maxFlags {
		r.fail(badMask)
	}
	return Mask(r.Uint(n))
}

// Count reads the length of a list, and fails if it is over limit. So the
// result is safe to allocate and to loop over.
func (r *Reader) Count(limit int) int {
	n := r.Uvarint()
	if limit < 0 || n > uint64(limit) {
		r.fail(overLimit)
		return 0
	}
	return int(n)
}

// Bytes reads up to limit bytes. The result points into the body, which a codec
// has only on loan: copy what you keep.
func (r *Reader) Bytes(limit int) []byte {
	n := int64(r.Count(limit))
	r.align()
	if n > r.left()/8 {
		r.fail(truncated)
	}
	if !r.failure.ok() {
		return nil
	}
	from := r.at / 8
	r.at += n * 8
	return r.body[from : from+n : from+n]
}

// Text reads a copy of up to limit bytes, and fails if they are not UTF-8.
func (r *Reader) Text(limit int) string {
	b := r.Bytes(limit)
	if !utf8.Valid(b) {
		r.fail(badText)
		return ""
	}
	return string(b)
}

// Coord reads a coordinate. Unless it fails, the result is from a.Min to a.Max.
func (r *Reader) Coord(a Axis) float64 {
	last, width, ok := a.layout()
	if !ok {
		r.fail(badAxis)
	}
	steps := r.Uint(width)
	if steps > last {
		r.fail(offAxis)
	}
	if !r.failure.ok() {
		return 0
	}
	return a.value(float64(steps))
}
