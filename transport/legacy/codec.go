package legacy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/evenstep/evenstep/wire"
)

// A message is
//
//	| length i32 | name | fields
//
// and the length does not count itself.
const lengthSize = 4

var (
	errMissing = errors.New("the message ends before it")
	errNumber  = errors.New("it is not a number in the field's range")
	errUTF8    = errors.New("it is not UTF-8")
	errSpace   = errors.New("it holds a space, which the text codec would take for a separator")
	errInt32   = errors.New("it does not fit in the int32 of the bytes codec")
)

// readMessage returns a message with its length. Memory grows with the bytes
// that have come, never with the length that they claim.
func readMessage(r io.Reader, limit int) ([]byte, error) {
	var length [lengthSize]byte
	if _, err := io.ReadFull(r, length[:]); err != nil {
		return nil, err
	}
	size := int64(binary.LittleEndian.Uint32(length[:]))
	if size > int64(limit) {
		return nil, wire.ErrTooLarge.With("limit", limit)
	}
	message := bytes.NewBuffer(length[:])
	_, err := io.CopyN(message, r, size)
	return message.Bytes(), err
}

// A reader takes fields from the front of a message.
type reader struct {
	codec Codec
	rest  []byte
	spent bool // the last word was taken; an empty rest is still an empty word
}

// finished forgives a trailing space, which code that joins words often leaves.
func (r *reader) finished() bool { return len(r.rest) == 0 }

func (r *reader) word() ([]byte, error) {
	if r.spent {
		return nil, errMissing
	}
	word, rest, more := bytes.Cut(r.rest, []byte(" "))
	r.rest, r.spent = rest, !more
	return word, nil
}

func (r *reader) fixed() (uint32, error) {
	if len(r.rest) < 4 {
		return 0, errMissing
	}
	v := binary.LittleEndian.Uint32(r.rest)
	r.rest = r.rest[4:]
	return v, nil
}

func (r *reader) string() (string, error) {
	var b []byte
	var err error
	if r.codec == Text {
		b, err = r.word()
	} else if size, short := r.fixed(); short != nil || int64(size) > int64(len(r.rest)) {
		err = errMissing
	} else {
		b, r.rest = r.rest[:size], r.rest[size:]
	}
	if err == nil && !utf8.Valid(b) {
		return "", errUTF8
	}
	return string(b), err
}

// number parses the next word of the text codec.
func number[T any](r *reader, parse func(string) (T, error)) (v T, _ error) {
	word, err := r.word()
	if err != nil {
		return v, err
	}
	if v, err = parse(string(word)); err != nil {
		return v, errNumber
	}
	return v, nil
}

func (r *reader) int(bits int) (int64, error) {
	if r.codec == Text {
		return number(r, func(s string) (int64, error) { return strconv.ParseInt(s, 10, bits) })
	}
	v, err := r.fixed()
	return int64(int32(v)), err
}

func (r *reader) uint(bits int) (uint64, error) {
	if r.codec == Text {
		return number(r, func(s string) (uint64, error) { return strconv.ParseUint(s, 10, bits) })
	}
	v, err := r.fixed()
	return uint64(v), err
}

func (r *reader) float(bits int) (float64, error) {
	if r.codec == Text {
		return number(r, func(s string) (float64, error) { return strconv.ParseFloat(s, bits) })
	}
	v, err := r.fixed()
	return float64(math.Float32frombits(v)), err
}

func (r *reader) bool() (bool, error) {
	if r.codec == Text {
		return number(r, strconv.ParseBool) // C# writes True and False
	}
	v, err := r.fixed()
	return v != 0, err
}

// A writer builds one message.
type writer struct {
	codec Codec
	b     []byte
}

// newWriter takes a valid name.
func newWriter(codec Codec, name string) *writer {
	w := &writer{codec, make([]byte, lengthSize, 64)}
	if codec == Bytes {
		w.fixed(uint32(len(name)))
	}
	w.b = append(w.b, name...)
	return w
}

func (w *writer) fixed(v uint32) { w.b = binary.LittleEndian.AppendUint32(w.b, v) }

func (w *writer) string(s string) error {
	switch {
	case !utf8.ValidString(s):
		return errUTF8
	case w.codec == Bytes:
		w.fixed(uint32(len(s)))
	case strings.Contains(s, " "):
		return errSpace
	default:
		w.b = append(w.b, ' ')
	}
	w.b = append(w.b, s...)
	return nil
}

func (w *writer) int(v int64) error {
	switch {
	case w.codec == Text:
		w.b = strconv.AppendInt(append(w.b, ' '), v, 10)
	case v != int64(int32(v)):
		return errInt32
	default:
		w.fixed(uint32(v))
	}
	return nil
}

func (w *writer) uint(v uint64) error {
	switch {
	case w.codec == Text:
		w.b = strconv.AppendUint(append(w.b, ' '), v, 10)
	case v > math.MaxUint32:
		return errInt32
	default:
		w.fixed(uint32(v))
	}
	return nil
}

func (w *writer) float(v float64, bits int) {
	if w.codec == Text {
		w.b = strconv.AppendFloat(append(w.b, ' '), v, 'f', -1, bits)
	} else {
		w.fixed(math.Float32bits(float32(v)))
	}
}

func (w *writer) message(limit int) ([]byte, error) {
	size := len(w.b) - lengthSize
	if size > limit {
		return nil, fmt.Errorf("it has %d bytes, and Config.MaxBytes is %d", size, limit)
	}
	binary.LittleEndian.PutUint32(w.b, uint32(size))
	return w.b, nil
}
