package contract

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/evenstep/evenstep/internal/check/finding"
	"github.com/evenstep/evenstep/internal/gen"
	"github.com/evenstep/evenstep/wire"
)

var (
	classNames     = map[wire.Class]string{wire.Realtime: "REALTIME", wire.Soft: "SOFT", wire.Notice: "NOTICE", wire.Bulk: "BULK"}
	directionNames = map[wire.Direction]string{wire.ToServer: ToServer, wire.ToClient: ToClient}
)

// Locate returns a position in the schema as a path from the working directory.
func Locate(s *gen.Schema, p gen.Position) finding.Place {
	return finding.Place{File: filepath.Join(s.Dir, filepath.FromSlash(p.File)), Line: p.Line}
}

// Walk visits each message, field, oneof, extension, enum, value and rpc that
// the schema declares, outer before inner. The entries of maps are left out.
func Walk(s *gen.Schema, visit func(protoreflect.Descriptor)) {
	var walk func(d protoreflect.Descriptor)
	walk = func(d protoreflect.Descriptor) {
		if m, ok := d.(protoreflect.MessageDescriptor); ok && m.IsMapEntry() {
			return
		}
		visit(d)
		switch d := d.(type) {
		case protoreflect.FileDescriptor:
			each(d.Messages(), walk)
			each(d.Enums(), walk)
			each(d.Extensions(), walk)
			each(d.Services(), walk)
		case protoreflect.MessageDescriptor:
			each(d.Fields(), walk)
			each(d.Oneofs(), walk)
			each(d.Messages(), walk)
			each(d.Enums(), walk)
			each(d.Extensions(), walk)
		case protoreflect.EnumDescriptor:
			each(d.Values(), walk)
		case protoreflect.ServiceDescriptor:
			each(d.Methods(), walk)
		}
	}
	for _, f := range s.Files {
		walk(f)
	}
}

type list[T any] interface {
	Len() int
	Get(int) T
}

func each[T protoreflect.Descriptor](l list[T], visit func(protoreflect.Descriptor)) {
	for i := range l.Len() {
		visit(l.Get(i))
	}
}

// Of returns the contract of a compiled schema.
func Of(s *gen.Schema) *Contract {
	b := builder{empty(), s}
	b.Version, b.VersionAt = s.Version, versionAt(s)
	Walk(s, b.declare)
	for _, m := range b.Messages {
		slices.SortFunc(m.Fields, func(a, b *Field) int { return cmp.Compare(a.Number, b.Number) })
	}
	for _, m := range s.Messages {
		b.addOptions(b.message(m.Desc), m)
	}
	for _, e := range s.Errors {
		b.Errors[e.Code] = &Error{e.Code, string(e.Desc.Name()), string(e.Desc.Parent().FullName()), e.Key, b.at(e.Desc)}
	}
	return b.Contract
}

// versionAt returns the line that gives the version, or else the first of all.
func versionAt(s *gen.Schema) finding.Place {
	const fileOptions = 8 // in descriptor.proto
	for _, f := range s.Files {
		for option := range f.Options().ProtoReflect().Range {
			if option.FullName() == "evenstep.version" {
				at := f.SourceLocations().ByPath(protoreflect.SourcePath{fileOptions, int32(option.Number())})
				return Locate(s, gen.Position{File: f.Path(), Line: at.StartLine + 1})
			}
		}
	}
	return Locate(s, gen.Position{File: s.Files[0].Path(), Line: 1})
}

type builder struct {
	*Contract
	schema *gen.Schema
}

func (b builder) at(d protoreflect.Descriptor) finding.Place {
	return Locate(b.schema, gen.PositionOf(d))
}

func (b builder) declare(d protoreflect.Descriptor) {
	switch d := d.(type) {
	case protoreflect.MessageDescriptor:
		b.message(d)
	case protoreflect.EnumDescriptor:
		b.enum(d)
	case protoreflect.FieldDescriptor:
		// A custom option never travels.
		if d.IsExtension() && d.ContainingMessage().ParentFile().Package() != "google.protobuf" {
			m, f := b.message(d.ContainingMessage()), b.field(d)
			f.JSONName = "[" + string(d.FullName()) + "]"
			m.Fields = append(m.Fields, f)
		}
	case protoreflect.MethodDescriptor:
		name := string(d.FullName())
		b.Methods[name] = &Method{
			Name: name, At: b.at(d), Request: b.message(d.Input()).Name, Response: b.message(d.Output()).Name,
			StreamIn: d.IsStreamingClient(), StreamOut: d.IsStreamingServer(), Deprecated: deprecated(d) || deprecated(d.Parent()),
		}
	}
}

func deprecated(d protoreflect.Descriptor) bool {
	options, ok := d.Options().(interface{ GetDeprecated() bool })
	return ok && options.GetDeprecated()
}

func (b builder) typeOf(d protoreflect.Descriptor, reserved protoreflect.Names) Type {
	t := Type{Name: string(d.FullName()), At: b.at(d), Deprecated: deprecated(d)}
	for i := range reserved.Len() {
		t.ReservedNames = append(t.ReservedNames, string(reserved.Get(i)))
	}
	slices.Sort(t.ReservedNames)
	return t
}

func (b builder) message(d protoreflect.MessageDescriptor) *Message {
	if m := b.Messages[string(d.FullName())]; m != nil {
		return m
	}
	m := &Message{Type: b.typeOf(d, d.ReservedNames()), Was: formerNames(d)}
	b.Messages[m.Name] = m
	if m.WellKnown() {
		m.Type = Type{Name: m.Name, At: m.At} // its name is all that a schema can change
		return m
	}
	for i := range d.ReservedRanges().Len() {
		r := d.ReservedRanges().Get(i)
		m.Reserved = m.Reserved.With(Span{int64(r[0]), int64(r[1]) - 1})
	}
	for i := range d.Fields().Len() {
		m.Fields = append(m.Fields, b.field(d.Fields().Get(i)))
	}
	return m
}

func (b builder) field(d protoreflect.FieldDescriptor) *Field {
	f := &Field{
		Number: int32(d.Number()), Name: string(d.Name()), Was: formerNames(d), At: b.at(d), Desc: d, Rules: gen.RulesOf(d),
		Repeated: d.IsList(), Required: d.Cardinality() == protoreflect.Required, Presence: d.HasPresence(), Default: defaultOf(d),
	}
	if d.JSONName() != f.NameInJSON() {
		f.JSONName = d.JSONName()
	}
	if o := d.ContainingOneof(); o != nil && !o.IsSynthetic() {
		f.Oneof = string(o.Name())
	}
	if d.IsMap() {
		f.MapKey, d = d.MapKey().Kind().String(), d.MapValue()
	}
	f.Kind = d.Kind().String()
	if d.Message() != nil {
		f.Of = b.message(d.Message()).Name
	} else if d.Enum() != nil {
		f.Of = b.enum(d.Enum()).Name
	}
	return f
}

func defaultOf(d protoreflect.FieldDescriptor) string {
	switch {
	case d.Cardinality() == protoreflect.Repeated || d.Message() != nil:
		return ""
	case d.Kind() == protoreflect.StringKind:
		return d.Default().String()
	case d.Kind() == protoreflect.BytesKind:
		return string(d.Default().Bytes())
	}
	value := d.Default().Interface()
	if d.Enum() != nil && !d.HasDefault() {
		value = d.Enum().Values().Get(0).Number()
	}
	if text := fmt.Sprint(value); text != "0" && text != "false" {
		return text
	}
	return ""
}

func (b builder) enum(d protoreflect.EnumDescriptor) *Enum {
	if e := b.Enums[string(d.FullName())]; e != nil {
		return e
	}
	e := &Enum{Type: b.typeOf(d, d.ReservedNames())}
	b.Enums[e.Name] = e
	if e.WellKnown() {
		e.Type = Type{Name: e.Name, At: e.At}
		return e
	}
	for i := range d.ReservedRanges().Len() {
		r := d.ReservedRanges().Get(i)
		e.Reserved = e.Reserved.With(Span{int64(r[0]), int64(r[1])})
	}
	for i := range d.Values().Len() {
		v := d.Values().Get(i)
		e.Values = append(e.Values, &Value{int32(v.Number()), string(v.Name()), formerNames(v), b.at(v)})
	}
	slices.SortStableFunc(e.Values, func(a, b *Value) int { return cmp.Compare(a.Number, b.Number) })
	return e
}

func (b builder) addOptions(m *Message, from *gen.Message) {
	m.ID, m.Class, m.Key, m.Direction = from.ID, classNames[from.Class], from.Key, directionNames[from.Direction]
	m.JSON, m.Sealed, m.Idempotent, m.Since = from.JSON, from.Sealed, from.Idempotent, from.Since
	m.Rate, m.Burst = from.Rate.PerSecond, uint32(from.Rate.Burst)
	if !from.Until.IsZero() {
		m.Until = from.Until.AddDate(0, 0, -1).Format(time.DateOnly)
	}
	m.Options = map[string]finding.Place{}
	for name, at := range from.Options {
		m.Options[name] = Locate(b.schema, at)
	}
}
