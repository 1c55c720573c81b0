package check

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/evenstep/evenstep/internal/check/finding"
	"github.com/evenstep/evenstep/internal/gen"
)

var scalars = []string{"int32", "int64", "uint32", "uint64", "sint32", "sint64", "fixed32", "sfixed64", "float", "double", "bool", "string", "bytes"}

// A draft is a random schema. Message i contains only later ones, and the first has an id.
type draft struct {
	*rand.Rand
	names    int
	messages []*draftMessage
}

type draftMessage struct {
	name     string
	fields   []*draftField
	reserved []int
	next     int
	was      string // comments that declare its earlier names
}

type draftField struct {
	label, scalar, name string
	was                 string
	message             *draftMessage
	number              int
}

func pick[T any](d *draft, from []T) T { return from[d.IntN(len(from))] }

func (d *draft) name(prefix string) string {
	d.names++
	return fmt.Sprintf("%s%dx", prefix, d.names)
}

func newDraft(seed uint64) *draft {
	d := &draft{Rand: rand.New(rand.NewPCG(seed, 0))}
	for range 1 + d.IntN(4) {
		d.messages = append(d.messages, &draftMessage{name: d.name("M")})
	}
	for i := range d.messages {
		for range 2 + d.IntN(4) {
			d.addField(i)
		}
	}
	return d
}

func (d *draft) addField(i int) *draftField {
	m := d.messages[i]
	m.next += 1 + d.IntN(20)
	f := &draftField{label: pick(d, []string{"", "optional", "repeated", "map"}), scalar: pick(d, scalars), name: d.name("f"), number: m.next}
	if later := d.messages[i+1:]; len(later) > 0 && d.IntN(3) == 0 {
		f.message = pick(d, later)
	}
	m.fields = append(m.fields, f)
	return f
}

func (d *draft) String() string {
	var b strings.Builder
	for i, m := range d.messages {
		b.WriteString(m.was)
		fmt.Fprintf(&b, "message %s {\n", m.name)
		if i == 0 {
			b.WriteString("@id = 0x01000103;\n")
		}
		for _, f := range m.fields {
			kind := f.scalar
			if f.message != nil {
				kind = f.message.name
			}
			if f.label == "map" {
				kind = "map<int32, " + kind + ">"
			} else {
				kind = f.label + " " + kind
			}
			fmt.Fprintf(&b, "%s%s %s = %d;\n", f.was, kind, f.name, f.number)
		}
		for _, n := range m.reserved {
			fmt.Fprintf(&b, "reserved %d;\n", n)
		}
		b.WriteString("}\n")
	}
	return b.String()
}

func (d *draft) editSafely() {
	i := d.IntN(len(d.messages))
	m := d.messages[i]
	f := pick(d, m.fields)
	switch edit := d.IntN(6); {
	case edit == 0 && len(m.fields) > 1:
		m.fields = slices.DeleteFunc(m.fields, func(other *draftField) bool { return other == f })
		m.reserved = append(m.reserved, f.number)
	case edit == 1:
		f.name, f.was = d.name("f"), f.was+"// evenstep:was "+f.name+"\n"
	case edit == 2:
		m.name, m.was = d.name("M"), m.was+"// evenstep:was "+m.name+"\n"
	case edit == 3 && f.label == "":
		f.label = "optional"
	case edit == 4:
		d.Shuffle(len(m.fields), func(a, b int) { m.fields[a], m.fields[b] = m.fields[b], m.fields[a] })
	default:
		d.addField(i)
	}
}

// editBadly breaks a field, and returns the rule and the name to be reported.
func (d *draft) editBadly() (rule, name string) {
	m := pick(d, d.messages)
	f := pick(d, m.fields)
	retype := func() {
		f.scalar, f.message = scalars[(slices.Index(scalars, f.scalar)+1+d.IntN(len(scalars)-1))%len(scalars)], nil
	}
	switch d.IntN(5) {
	case 0:
		retype()
		return "field-type", f.name
	case 1:
		retype()
		f.name = d.name("f")
		return "field-number-reused", f.name
	case 2:
		f.number = 1000
		return "field-number-changed", f.name
	case 3:
		f.label = map[string]string{"": "repeated", "optional": "map", "repeated": "", "map": "repeated"}[f.label]
		return "field-cardinality", f.name
	}
	m.fields = slices.DeleteFunc(m.fields, func(other *draftField) bool { return other == f })
	return "field-removed", f.name
}

func (d *draft) value(f protoreflect.FieldDescriptor) protoreflect.Value {
	if f.Message() != nil {
		return protoreflect.ValueOfMessage(d.fill(f.Message()))
	}
	n := d.Uint64() | 1
	switch f.Kind() {
	case protoreflect.Int32Kind, protoreflect.Sint32Kind:
		return protoreflect.ValueOf(int32(n))
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return protoreflect.ValueOf(uint32(n))
	case protoreflect.Uint64Kind:
		return protoreflect.ValueOf(n)
	case protoreflect.FloatKind:
		return protoreflect.ValueOf(float32(n))
	case protoreflect.DoubleKind:
		return protoreflect.ValueOf(float64(n))
	case protoreflect.BoolKind:
		return protoreflect.ValueOf(true)
	case protoreflect.StringKind:
		return protoreflect.ValueOf(fmt.Sprint(n))
	case protoreflect.BytesKind:
		return protoreflect.ValueOf(fmt.Append(nil, n))
	}
	return protoreflect.ValueOf(int64(n))
}

func (d *draft) fill(desc protoreflect.MessageDescriptor) protoreflect.Message {
	m := dynamicpb.NewMessage(desc)
	for i := range desc.Fields().Len() {
		switch f := desc.Fields().Get(i); {
		case f.IsMap():
			m.Mutable(f).Map().Set(protoreflect.ValueOfInt32(7).MapKey(), d.value(f.MapValue()))
		case f.IsList():
			m.Mutable(f).List().Append(d.value(f))
			m.Mutable(f).List().Append(d.value(f))
		default:
			m.Set(f, d.value(f))
		}
	}
	return m
}

// shared returns m's values by their path of numbers, of the fields that other has too.
func shared(into map[string]string, path string, m protoreflect.Message, other protoreflect.MessageDescriptor) map[string]string {
	for f, v := range m.Range {
		theirs, values := other.Fields().ByNumber(f.Number()), []protoreflect.Value{v}
		switch {
		case theirs == nil:
			continue
		case f.IsMap():
			theirs, values = theirs.MapValue(), []protoreflect.Value{v.Map().Get(protoreflect.ValueOfInt32(7).MapKey())}
		case f.IsList():
			values = []protoreflect.Value{v.List().Get(0), v.List().Get(1)}
		}
		for i, v := range values {
			if at := fmt.Sprintf("%s/%d[%d]", path, f.Number(), i); theirs.Message() != nil {
				shared(into, at, v.Message(), theirs.Message())
			} else {
				into[at] = v.String()
			}
		}
	}
	return into
}

func TestRandomSafeEditsPassAndBothSidesReadEachOther(t *testing.T) {
	t.Parallel()
	compared := 0
	for seed := range uint64(25) {
		d := newDraft(seed)
		before := d.String()
		for range 1 + d.IntN(10) {
			d.editSafely()
		}
		dirs := []string{write(t, t.TempDir(), before), write(t, t.TempDir(), d.String())}
		if r := run(t, Config{Dir: dirs[1], Against: dirs[0]}); r.Failure != nil {
			t.Fatalf("seed %d: %v\n%s=>\n%v", seed, r.Findings, before, d)
		}
		var roots [2]protoreflect.MessageDescriptor
		for i, dir := range dirs {
			s, err := gen.Compile(t.Context(), dir, false)
			must(t, err)
			roots[i] = s.Messages[0].Desc
		}
		for i, from := range roots {
			sent, received := d.fill(from), dynamicpb.NewMessage(roots[1-i])
			body, err := proto.Marshal(sent.Interface())
			must(t, err)
			must(t, proto.Unmarshal(body, received))
			want, got := shared(map[string]string{}, "", sent, roots[1-i]), shared(map[string]string{}, "", received, from)
			if compared += len(want); !maps.Equal(got, want) {
				t.Fatalf("seed %d: sent %v, received %v", seed, want, got)
			}
		}
	}
	if compared < 300 {
		t.Errorf("only %d values crossed", compared)
	}
}

func TestARandomBreakingEditIsNamedAtItsLine(t *testing.T) {
	t.Parallel()
	for seed := range uint64(30) {
		d := newDraft(seed)
		old := write(t, t.TempDir(), d.String())
		rule, name := d.editBadly()
		for range d.IntN(4) {
			d.addField(d.IntN(len(d.messages)))
		}
		r := run(t, Config{Dir: write(t, t.TempDir(), d.String()), Against: old})
		if r.Failure == nil || r.Findings.Count(finding.Breaking) != 1 {
			t.Fatalf("seed %d: want one %s, got %v", seed, rule, r.Findings)
		}
		f := r.Findings[len(r.Findings)-1]
		line := strings.Split(d.String(), "\n")[f.At.Line-3]
		if f.Rule != rule || !strings.Contains(f.Text, name) || rule != "field-removed" && !strings.Contains(line, name) {
			t.Fatalf("seed %d: want %s of %s, got %v at %q", seed, rule, name, f, line)
		}
	}
}
