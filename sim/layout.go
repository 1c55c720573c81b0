package sim

import (
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/evenstep/evenstep/sim/internal/plan"
)

// A Layout describes the encoding of a type, fully enough to generate a reader
// in another language. It is the same on every machine.
type Layout struct {
	// Kind is "bool", "int8" to "int64", "uint8" to "uint64", "string", "array",
	// "slice", "struct" or "masked". A masked number has two uint64 Fields, and
	// its value is their exclusive or, cut to the width of Elem.
	Kind string
	// Type is the Go type, such as "fixed.Num". It is not part of the hash.
	Type   string
	Len    int     // of an array
	Elem   *Layout // of an array, a slice or a masked number
	Fields []Field // in the order of their encoding
}

// A Field is a named part of a struct's Layout.
type Field struct {
	Name   string
	Layout Layout
}

func layoutOf(n *plan.Node) Layout {
	l := Layout{Kind: n.Kind.String(), Type: n.Type.String(), Len: n.Len}
	if n.Masked {
		l.Kind = "masked"
	}
	if n.Elem != nil {
		l.Elem = new(layoutOf(n.Elem))
	}
	for _, f := range n.Fields {
		l.Fields = append(l.Fields, Field{f.Name, layoutOf(f.Node)})
	}
	return l
}

// String returns the layout on one line, such as "{HP int32; Path []uint8}".
func (l Layout) String() string {
	switch {
	case l.Kind == "struct":
		fields := make([]string, len(l.Fields))
		for i, f := range l.Fields {
			fields[i] = f.Name + " " + f.Layout.String()
		}
		return "{" + strings.Join(fields, "; ") + "}"
	case l.Elem == nil:
		return l.Kind
	case l.Kind == "array":
		return "[" + strconv.Itoa(l.Len) + "]" + l.Elem.String()
	case l.Kind == "slice":
		return "[]" + l.Elem.String()
	}
	return l.Kind + " " + l.Elem.String()
}

// Hash returns the XXH3 of String. It changes when a field is added, removed,
// renamed, moved or resized, but not when a type or a package is renamed.
func (l Layout) Hash() uint64 { return xxh3.Hash([]byte(l.String())) }
