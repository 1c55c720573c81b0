// Package dissector writes a Wireshark plug-in for a schema: the schema as Lua
// tables, then the fixed code of this folder's .lua files.
package dissector

import (
	"embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/evenstep/evenstep/internal/catalog"
)

//go:embed *.lua
var code embed.FS

// Each part uses the local names of those before it.
var parts = []string{"fields.lua", "bodies.lua", "frames.lua", "transports.lua"}

// Lua returns the plug-in.
func Lua(c *catalog.Catalog) string {
	w := writer{messages: make(map[string]protoreflect.MessageDescriptor), enums: make(map[string]protoreflect.EnumDescriptor)}
	w.printf("\nlocal ids = {\n")
	for _, id := range slices.Sorted(maps.Keys(catalog.Unschemed)) {
		w.printf("  [%v] = { name = %s },\n", id, quote(catalog.Unschemed[id]))
	}
	for _, m := range c.Messages() {
		w.printf("  [%v] = { name = %s, message = %s, json = %t },\n", m.Type.ID, quote(m.Type.Name), quote(m.Desc.FullName()), m.JSON)
		w.reach(m.Desc)
	}
	w.printf("}\n")
	w.reach(c.Error.Desc)
	w.writeEnums()
	w.writeMessages()
	for _, name := range parts {
		text, _ := code.ReadFile(name) // embedded
		w.printf("\n%s", strings.ReplaceAll(string(text), "\r\n", "\n"))
	}
	return w.text.String()
}

type writer struct {
	text     strings.Builder
	messages map[string]protoreflect.MessageDescriptor
	enums    map[string]protoreflect.EnumDescriptor
}

func (w *writer) printf(format string, args ...any) { fmt.Fprintf(&w.text, format, args...) }

// reach notes d and the types of its fields.
func (w *writer) reach(d protoreflect.MessageDescriptor) {
	if d == nil || w.messages[string(d.FullName())] != nil {
		return
	}
	w.messages[string(d.FullName())] = d
	for i := range d.Fields().Len() {
		field := d.Fields().Get(i)
		w.reach(field.Message())
		if enum := field.Enum(); enum != nil {
			w.enums[string(enum.FullName())] = enum
		}
	}
}

func (w *writer) writeEnums() {
	w.printf("\nlocal enums = {\n")
	for _, name := range slices.Sorted(maps.Keys(w.enums)) {
		w.printf("  [%s] = {\n", quote(name))
		values := w.enums[name].Values()
		for i := range values.Len() {
			if v := values.Get(i); values.ByNumber(v.Number()) == v { // not an alias
				w.printf("    [%d] = %s,\n", v.Number(), quote(v.Name()))
			}
		}
		w.printf("  },\n")
	}
	w.printf("}\n")
}

func (w *writer) writeMessages() {
	w.printf("\nlocal messages = {\n")
	for _, name := range slices.Sorted(maps.Keys(w.messages)) {
		w.printf("  [%s] = {\n", quote(name))
		fields := w.messages[name].Fields()
		for i := range fields.Len() {
			f := fields.Get(i)
			w.printf("    [%d] = { name = %s, kind = %s", f.Number(), quote(f.Name()), quote(f.Kind().String()))
			if f.Message() != nil {
				w.printf(", of = %s", quote(f.Message().FullName()))
			} else if f.Enum() != nil {
				w.printf(", of = %s", quote(f.Enum().FullName()))
			}
			if comment := firstLine(f); comment != "" {
				w.printf(", about = %s", quote(comment))
			}
			w.printf(" },\n")
		}
		w.printf("  },\n")
	}
	w.printf("}\n")
}

// firstLine returns the start of a field's comment, for Wireshark's status bar.
func firstLine(d protoreflect.Descriptor) string {
	line, _, _ := strings.Cut(strings.TrimSpace(d.ParentFile().SourceLocations().ByDescriptor(d).LeadingComments), "\n")
	return line
}

// quote returns a Lua string in ASCII. An escape always has three digits, so
// that a digit after it is not taken in.
func quote[S ~string](s S) string {
	var b strings.Builder
	b.WriteByte('"')
	for _, c := range []byte(s) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			fmt.Fprintf(&b, `\%03d`, c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String() + `"`
}
