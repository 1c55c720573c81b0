package view

import (
	"bytes"
	"encoding/binary"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// A Ledger holds a message's fields with the tick at which each last changed.
// So it can bring a reader up to date from any tick, without a history. The
// zero Ledger holds an empty message.
type Ledger struct {
	entries []entry // by number; a cleared field stays, without bytes
}

type entry struct {
	field
	tick    uint32
	private bool
}

// Record notes how the message differs at tick, and reports whether a field
// changed that all may see, and whether any did. The numbers in private are of
// fields that only the owner may see.
func (l *Ledger) Record(encoded []byte, tick uint32, private []protowire.Number) (public, changed bool, err error) {
	var space [16]field
	fields, err := split(space[:0], encoded)
	if err != nil {
		return false, false, err
	}
	for i := 0; i < len(l.entries) || len(fields) > 0; i++ {
		if len(fields) > 0 && (i == len(l.entries) || fields[0].number < l.entries[i].number) {
			number := fields[0].number
			l.entries = slices.Insert(l.entries, i, entry{field: field{number: number}, private: slices.Contains(private, number)})
		}
		e := &l.entries[i]
		var now []byte
		for len(fields) > 0 && fields[0].number == e.number {
			if now == nil {
				now = fields[0].bytes
			} else {
				now = append(now, fields[0].bytes...) // split left no room, so this copies
			}
			fields = fields[1:]
		}
		if !bytes.Equal(now, e.bytes) {
			e.bytes, e.tick = append(e.bytes[:0], now...), tick
			public, changed = public || !e.private, true
		}
	}
	return public, changed, nil
}

// AppendSince appends the update for a reader that has the message as of a
// tick or later. It is the whole message if tick is 0, or if the changes are
// over half of that.
func (l *Ledger) AppendSince(dst []byte, tick uint32, owner bool) []byte {
	var count, changed, whole int
	for i := range l.entries {
		if e := &l.entries[i]; owner || !e.private {
			if whole += len(e.bytes); e.tick > tick {
				count, changed = count+1, changed+1+len(e.bytes)
			}
		}
	}
	if tick == 0 || count == 0 || 2*changed > whole {
		tick, count = 0, 0
	}
	dst = binary.AppendUvarint(dst, uint64(count))
	for i := 0; i < len(l.entries) && count > 0; i++ {
		if e := &l.entries[i]; e.tick > tick && (owner || !e.private) {
			dst = binary.AppendUvarint(dst, uint64(e.number))
		}
	}
	for i := range l.entries {
		if e := &l.entries[i]; e.tick > tick && (owner || !e.private) {
			dst = append(dst, e.bytes...)
		}
	}
	return dst
}
