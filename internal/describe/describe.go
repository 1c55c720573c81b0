// Package describe encodes a sim.Description, for replays and for WebAssembly
// modules. Both are kept for ever, so every version must stay readable. Modules
// link it, so it imports nothing that package sim does not.
//
// Integers are little endian. A text or a list follows its 32-bit count.
//
//	description  version u8, name text, game's version text, kit u32,
//	             layout hash u64, assets hash u64, input size u32,
//	             exclusive list(list(u16)), state, input, events list(layout)
//	layout       kind u8, type text, then by kind:
//	             array: length u32, layout    slice: layout
//	             struct: list(name text, layout)    masked: layout, then as struct
package describe

import (
	"slices"

	"github.com/evenstep/evenstep/internal/unpack"
	"github.com/evenstep/evenstep/sim"
)

const version = 1

// kinds are the values of Layout.Kind, by their number. Only append to them.
var kinds = [...]string{
	"bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
	"string", "array", "slice", "struct", "masked",
}

// Append appends the encoding of d, which must come from a Program or from Parse.
func Append(buf []byte, d *sim.Description) []byte {
	id := d.Identity
	buf = appendText(appendText(append(buf, version), id.Name), id.Version)
	buf = unpack.AppendUint(buf, uint64(id.Kit), 4)
	buf = unpack.AppendUint(unpack.AppendUint(buf, id.Layout, 8), id.Assets, 8)
	buf = appendCount(appendCount(buf, d.InputSize), len(d.Exclusive))
	for _, group := range d.Exclusive {
		buf = appendCount(buf, len(group))
		for _, kind := range group {
			buf = unpack.AppendUint(buf, uint64(kind), 2)
		}
	}
	buf = appendCount(appendLayout(appendLayout(buf, &d.State), &d.Input), len(d.Events))
	for i := range d.Events {
		buf = appendLayout(buf, &d.Events[i])
	}
	return buf
}

func appendLayout(buf []byte, l *sim.Layout) []byte {
	buf = appendText(append(buf, byte(slices.Index(kinds[:], l.Kind))), l.Type)
	if l.Kind == "array" {
		buf = appendCount(buf, l.Len)
	}
	if l.Elem != nil {
		buf = appendLayout(buf, l.Elem)
	}
	if l.Kind == "struct" || l.Kind == "masked" {
		buf = appendCount(buf, len(l.Fields))
		for i := range l.Fields {
			buf = appendLayout(appendText(buf, l.Fields[i].Name), &l.Fields[i].Layout)
		}
	}
	return buf
}

func appendCount(buf []byte, n int) []byte { return unpack.AppendUint(buf, uint64(n), 4) }

func appendText(buf []byte, text string) []byte { return unpack.AppendBytes(buf, []byte(text)) }
