// Package view sends an encoded protobuf message as changes to its top-level
// fields. docs/protocol.md, "Views", gives the format. It does no I/O.
package view

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

var errMalformed = errors.New("view: malformed protobuf")

// A field is every occurrence of one top-level field, tags included.
type field struct {
	number protowire.Number
	bytes  []byte
}

// split returns the fields of an encoded message in order of number.
func split(fields []field, b []byte) ([]field, error) {
	for len(b) > 0 {
		number, _, size := protowire.ConsumeField(b)
		if size < 0 {
			return nil, errMalformed
		}
		for size < len(b) {
			next, _, more := protowire.ConsumeField(b[size:])
			if more < 0 || next != number {
				break
			}
			size += more
		}
		fields, b = append(fields, field{number, b[:size:size]}), b[size:]
	}
	// Encoders write a field's occurrences together, but oneofs come last.
	slices.SortStableFunc(fields, func(a, b field) int { return cmp.Compare(a.number, b.number) })
	return fields, nil
}

// AppendWhole appends the update that replaces any view with encoded.
func AppendWhole(dst, encoded []byte) []byte { return append(append(dst, 0), encoded...) }

// IsWhole reports whether update replaces the view.
func IsWhole(update []byte) bool { return len(update) > 0 && update[0] == 0 }

// AppendChange appends the shortest update from old to next, or nothing if
// they are equal.
func AppendChange(dst, old, next []byte) ([]byte, error) {
	if bytes.Equal(old, next) {
		return dst, nil
	}
	var beforeSpace, afterSpace, changedSpace [16]field
	before, err := split(beforeSpace[:0], old)
	if err != nil {
		return dst, err
	}
	after, err := split(afterSpace[:0], next)
	if err != nil {
		return dst, err
	}
	changed := changedSpace[:0]
	for len(before)+len(after) > 0 {
		switch {
		case len(after) == 0 || len(before) > 0 && before[0].number < after[0].number:
			changed, before = append(changed, field{number: before[0].number}), before[1:]
		case len(before) == 0 || after[0].number < before[0].number:
			changed, after = append(changed, after[0]), after[1:]
		default:
			if !bytes.Equal(before[0].bytes, after[0].bytes) {
				changed = append(changed, after[0])
			}
			before, after = before[1:], after[1:]
		}
	}
	if len(changed) == 0 {
		return dst, nil
	}
	start := len(dst)
	dst = binary.AppendUvarint(dst, uint64(len(changed)))
	for _, f := range changed {
		dst = binary.AppendUvarint(dst, uint64(f.number))
	}
	for _, f := range changed {
		dst = append(dst, f.bytes...)
	}
	if len(dst)-start > len(next) {
		return AppendWhole(dst[:start], next), nil
	}
	return dst, nil
}

// Apply returns, in new memory, the encoded view that update makes of old.
func Apply(old, update []byte) ([]byte, error) {
	count, n := binary.Uvarint(update)
	if n <= 0 || count > uint64(len(update)) {
		return nil, errMalformed
	}
	update = update[n:]
	if count == 0 {
		return bytes.Clone(update), nil
	}
	changed := make(map[uint64]bool)
	for range count {
		number, n := binary.Uvarint(update)
		if n <= 0 {
			return nil, errMalformed
		}
		changed[number], update = true, update[n:]
	}
	fields, err := split(nil, old)
	if err != nil {
		return nil, err
	}
	next := make([]byte, 0, len(old)+len(update))
	for _, f := range fields {
		if !changed[uint64(f.number)] {
			next = append(next, f.bytes...)
		}
	}
	return append(next, update...), nil
}
