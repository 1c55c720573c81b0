package contract

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/evenstep/evenstep/internal/gen"
	"github.com/evenstep/evenstep/wire"
)

// LockName is the lock file's name in a schema's folder.
const LockName = "evenstep.lock"

// A lock file has one fact a line, sorted, and no file names, so that its diff
// shows only what clients could notice. A line is a keyword, the values that
// the keyword always has, then attributes as `name` or `name=value`.
const (
	lockMagic  = "evenstep-lock"
	lockFormat = 1
)

// An attribute points at a value, which is left out while it is zero or infinite.
type attribute struct {
	name  string
	value any
}

// A line is how one element is written and read.
type line struct {
	values     []any
	attributes []attribute
}

func (m *Message) line() line {
	return line{[]any{&m.Name}, []attribute{
		{"id", &m.ID}, {"class", &m.Class}, {"key", &m.Key}, {"direction", &m.Direction}, {"json", &m.JSON}, {"sealed", &m.Sealed},
		{"idempotent", &m.Idempotent}, {"rate", &m.Rate}, {"burst", &m.Burst}, {"since", &m.Since}, {"until", &m.Until}, {"deprecated", &m.Deprecated},
	}}
}

// A bound is an end of a range, for which zero is a value like any other.
type bound float64

func (f *Field) line() line {
	r := &f.Rules
	return line{[]any{&f.Number, &f.Name, &f.Kind}, []attribute{
		{"of", &f.Of}, {"map_key", &f.MapKey}, {"repeated", &f.Repeated}, {"required", &f.Required}, {"presence", &f.Presence},
		{"oneof", &f.Oneof}, {"json_name", &f.JSONName}, {"default", &f.Default},
		{"min", (*bound)(&r.Value.Min)}, {"max", (*bound)(&r.Value.Max)},
		{"min_len", (*bound)(&r.Len.Min)}, {"max_len", (*bound)(&r.Len.Max)},
		{"min_chars", (*bound)(&r.Chars.Min)}, {"max_chars", (*bound)(&r.Chars.Max)},
		{"min_count", (*bound)(&r.Count.Min)}, {"max_count", (*bound)(&r.Count.Max)},
		{"max_key_len", (*bound)(&r.KeyLen.Max)}, {"non_finite", &r.NonFinite},
	}}
}

func noRules() gen.Rules {
	open := gen.Range{Min: math.Inf(-1), Max: math.Inf(1)}
	return gen.Rules{Value: open, Len: open, Chars: open, Count: open, KeyLen: open}
}

func (e *Enum) line() line { return line{[]any{&e.Name}, []attribute{{"deprecated", &e.Deprecated}}} }

func (e *Error) line() line {
	return line{[]any{&e.Code, &e.Table, &e.Name}, []attribute{{"key", &e.Key}}}
}

func (m *Method) line() line {
	return line{[]any{&m.Name, &m.Request, &m.Response}, []attribute{{"stream_in", &m.StreamIn}, {"stream_out", &m.StreamOut}, {"deprecated", &m.Deprecated}}}
}

func plain(values ...any) line { return line{values: values} }

// Lock returns the contract as a lock file.
func (c *Contract) Lock() []byte {
	var w lockWriter
	fmt.Fprintf(&w, "# Written by `evenstep check --write-lock`. Commit it, and do not edit it.\n%s %d\n", lockMagic, lockFormat)
	if c.Version != 0 {
		w.write("version", plain(&c.Version))
	}
	for _, m := range InOrder(c.Messages) {
		w.write("\nmessage", m.line())
		for _, f := range m.Fields {
			w.write("  field", f.line())
		}
		w.writeUnused(&m.Type)
	}
	for _, e := range InOrder(c.Enums) {
		w.write("\nenum", e.line())
		for _, v := range e.Values {
			w.write("  value", plain(&v.Number, &v.Name))
		}
		w.writeUnused(&e.Type)
	}
	w.WriteByte('\n')
	for _, e := range InOrder(c.Errors) {
		w.write("error", e.line())
	}
	for _, m := range InOrder(c.Methods) {
		w.write("rpc", m.line())
	}
	for _, id := range slices.Sorted(maps.Keys(c.RetiredIDs)) {
		w.write("retired-id", plain(&id, new(c.RetiredIDs[id])))
	}
	for _, code := range slices.Sorted(maps.Keys(c.RetiredCodes)) {
		w.write("retired-error", plain(&code, new(c.RetiredCodes[code])))
	}
	w.WriteString("end\n")
	return w.Bytes()
}

type lockWriter struct{ bytes.Buffer }

func (w *lockWriter) writeUnused(t *Type) {
	for _, s := range t.Reserved {
		w.write("  reserved", plain(&s))
	}
	for _, name := range t.ReservedNames {
		w.write("  reserved-name", plain(&name))
	}
	for _, s := range t.Retired {
		w.write("  retired", plain(&s))
	}
}

func (w *lockWriter) write(keyword string, l line) {
	w.WriteString(keyword)
	for _, v := range l.values {
		text, _ := format(v)
		w.WriteString(" " + text)
	}
	for _, a := range l.attributes {
		text, set := format(a.value)
		if _, flag := a.value.(*bool); set && flag {
			w.WriteString(" " + a.name)
		} else if set {
			w.WriteString(" " + a.name + "=" + text)
		}
	}
	w.WriteByte('\n')
}

func format(value any) (text string, set bool) {
	switch v := value.(type) {
	case *string:
		if *v == "" || strings.ContainsFunc(*v, func(c rune) bool { return c <= ' ' || c > '~' || c == '"' || c == '=' }) {
			return strconv.QuoteToASCII(*v), *v != ""
		}
		return *v, true
	case *bool:
		return "", *v
	case *int32:
		return fmt.Sprint(*v), *v != 0
	case *uint32:
		return fmt.Sprint(*v), *v != 0
	case *wire.ID:
		return fmt.Sprintf("0x%08X", uint32(*v)), *v != 0
	case *wire.Code:
		return fmt.Sprintf("0x%08X", uint32(*v)), *v != 0
	case *float64:
		return Decimal(*v), *v != 0
	case *bound:
		return Decimal(float64(*v)), !math.IsInf(float64(*v), 0)
	case *Span:
		if v.First == v.Last {
			return fmt.Sprint(v.First), true
		}
		return fmt.Sprintf("%d..%d", v.First, v.Last), true
	}
	panic(fmt.Sprintf("a lock file has no %T", value))
}

// Decimal writes a number exactly, with an exponent only if it is extreme.
func Decimal(x float64) string {
	if size := math.Abs(x); size > 1e18 || size < 1e-6 {
		return strconv.FormatFloat(x, 'g', -1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}
