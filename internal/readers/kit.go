package readers

import (
	"strings"

	"github.com/evenstep/evenstep/sim"
)

// kitShapes are the kit's types that have a form of their own in a reader, with
// the layouts that the SDKs read them by. Each % is a layout of the game's.
var kitShapes = map[string]struct {
	layout string
	parts  []string // of the first slice's elements
}{
	"fixed.Num":       {layout: "int64"},
	"fixed.Angle":     {layout: "int64"},
	"sim.Handle":      {layout: "{generation uint64; slot uint32}"},
	"sim.Timer":       {layout: "{left int32}"},
	"sim.Timeline":    {layout: "{length int32; from int32; to int32}"},
	"sim.Pool":        {"{slots []{generation uint64; value %}; free []uint32; generation uint64}", []string{"value"}},
	"sim.Map":         {"{entries []{key %; value %; serial uint64; live bool}; table []uint32; serial uint64; count int32}", []string{"key", "value"}},
	"sim.Timers":      {"{now uint64; newest uint64; pending []{due uint64; id uint64; period uint32; value %}}", []string{"value"}},
	"[]physics.entry": {"[]{id uint64; Body %}", []string{"Body"}},
}

// kitType returns which of kitShapes l is, if any, and its parts. A game's own
// package sim, or another version of the kit, is read as a plain value.
func kitType(l *sim.Layout) (name string, parts []*sim.Layout) {
	name = l.Type
	if at := strings.Index(name, "["); at > 0 {
		name = name[:at]
	}
	shape, known := kitShapes[name]
	if !known {
		return "", nil
	}
	want := strings.Split(shape.layout, "%")
	for i, field := range shape.parts {
		part := elementField(l, field)
		if part == nil {
			return "", nil
		}
		parts = append(parts, part)
		want[i] += part.String()
	}
	if l.String() != strings.Join(want, "") {
		return "", nil
	}
	return name, parts
}

func elementField(l *sim.Layout, name string) *sim.Layout {
	if l.Kind == "slice" {
		for i, f := range l.Elem.Fields {
			if f.Name == name {
				return &l.Elem.Fields[i].Layout
			}
		}
	}
	for i := range l.Fields {
		if f := &l.Fields[i].Layout; f.Kind == "slice" {
			return elementField(f, name)
		}
	}
	return nil
}
