package gen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/evenstep/evenstep/wire"
)

func (g *csFile) class(d protoreflect.MessageDescriptor) {
	scope := newCSScope(append([]string{g.short(d)}, csMembers...)...)
	fields := g.fieldsOf(d, scope)
	var m *message
	if i := slices.IndexFunc(g.schema.messages, func(m *message) bool { return m.desc.FullName() == d.FullName() }); i >= 0 {
		m = g.schema.messages[i]
	}
	self := g.of(d)
	wireType, marker := g.wireTypeOf(m)

	g.comment(d)
	if m != nil && m.until != "" {
		g.line("/// <remarks>Deprecated: it works until %s.</remarks>", m.until)
	}
	g.block(fmt.Sprintf("%s sealed partial class %s : %sProtoMessage%s", g.access(), g.short(d), csProto, when(marker != "", ", "+marker)), func() {
		if wireType != "" {
			g.line("public static readonly %s WireType = new(%s);", wireType, g.wireTypeArgs(m, fields))
			if marker != "" {
				g.line("%s %s.WireType => WireType;", wireType, marker)
			}
			g.line("")
		}
		for _, oneof := range each(d.Oneofs()) {
			if !oneof.IsSynthetic() {
				g.oneof(oneof, fields, scope)
			}
		}
		for _, f := range fields {
			g.property(f, scope)
		}
		g.line("public %s Clone() { var copy = new %[1]s(); copy.CopyFrom(this); return copy; }", self)
		slices.SortFunc(fields, func(a, b *csField) int { return cmp.Compare(a.Number(), b.Number()) })
		g.methods(fields)
		if d.Enums().Len()+len(classesOf(d)) > 0 {
			g.line("")
			g.block("public static partial class Types", func() { g.types(d) })
		}
	})
}

func (g *csFile) methods(fields []*csField) {
	g.line("")
	g.block("protected override void ClearFields()", func() {
		for _, f := range fields {
			g.line("%s", f.clearing())
		}
	})
	g.line("")
	g.block("protected override void WriteFields(ref "+csProto+"ProtoWriter w)", func() {
		for _, f := range fields {
			g.line("%s", f.writing())
		}
	})
	g.line("")
	g.block("protected override bool ReadField(ref "+csProto+"ProtoReader r, uint tag)", func() {
		g.block("switch (tag)", func() {
			for _, f := range fields {
				for _, reading := range f.readings() {
					g.line("%s return true;", reading)
				}
			}
			g.line("default: return false;")
		})
	})
}

// wireTypeOf returns the class that describes m, and the interface by which a
// client finds that. A response has neither: its request names it.
func (g *csFile) wireTypeOf(m *message) (wireType, marker string) {
	if m == nil {
		return "", ""
	}
	self := g.of(m.desc)
	switch m.id.Kind() {
	case wire.Request:
		pair := "<" + self + ", " + g.of(m.response.desc) + ">"
		return csSDK + "RequestType" + pair, csSDK + "IRequest" + pair
	case wire.Notify:
		return csSDK + "NotifyType<" + self + ">", csSDK + "INotify<" + self + ">"
	case wire.Sync:
		return csSDK + "ViewType<" + self + ">", ""
	default:
		return "", ""
	}
}

func (g *csFile) wireTypeArgs(m *message, fields []*csField) string {
	codec := func(m *message) string {
		if m.json {
			return fmt.Sprintf("new %sMissingJsonCodec<%s>(%s)", csProto, g.of(m.desc), csString(m.name()))
		}
		return fmt.Sprintf("new %sProtoCodec<%s>(() => new %[2]s())", csProto, g.of(m.desc))
	}
	args := []string{"new " + csSDK + "MessageInfo(" + csInfo(m) + ")", codec(m)}
	if m.response != nil {
		args = append(args, codec(m.response))
	}
	if key := m.keyField(); key != nil && !m.keyless() {
		value := "m." + fields[key.Index()].name
		args = append(args, map[keyForm]string{
			unsignedKey: "m => " + value,
			signedKey:   "m => unchecked((ulong)(long)" + value + ")",
			boolKey:     "m => " + value + " ? 1UL : 0UL",
		}[keyFormOf(key)])
	}
	return strings.Join(args, ", ")
}

var (
	csCompressions = map[wire.Compression]string{wire.CompressFrom64: "From64Bytes", wire.CompressNever: "Never"}
	csDirections   = map[wire.Direction]string{wire.ToServer: "ToServer", wire.ToClient: "ToClient"}
)

func csInfo(m *message) string {
	compression, direction := csCompressions[m.compression], csDirections[m.direction]
	return list(
		m.id.String(), csString(m.name()),
		when(m.class != wire.Control, "messageClass: "+csSDK+"MessageClass."+classNames[m.class]),
		when(m.keyless(), "keyless: true"),
		when(compression != "", "compression: "+csSDK+"MessageCompression."+compression),
		when(m.sealed, "isSealed: true"),
		when(m.response != nil && m.response.sealed, "responseSealed: true"),
		when(m.since != 0, fmt.Sprint("since: ", m.since)),
		when(direction != "" && m.id.Kind() == wire.Notify, "direction: "+csSDK+"MessageDirection."+direction),
		when(m.idempotent, "idempotent: true"),
	)
}

func (g *csFile) oneof(d protoreflect.OneofDescriptor, fields []*csField, scope csScope) {
	name := csPascal(string(d.Name()))
	enum := scope.claim(name + "OneofCase")
	g.block("public enum "+enum, func() {
		cases := newCSScope()
		g.line("%s = 0,", cases.claim("None"))
		for _, member := range each(d.Fields()) {
			g.line("%s = %d,", cases.claim(strings.TrimPrefix(fields[member.Index()].name, "@")), member.Number())
		}
	})
	g.line("private int _case%d;", d.Index())
	g.comment(d)
	g.line("public %s %s => (%[1]s)_case%[3]d;", enum, scope.claim(name+"Case"), d.Index())
	g.line("public void %s() => _case%d = 0;", scope.claim("Clear"+name), d.Index())
	g.line("")
}

func (g *csFile) property(f *csField, scope csScope) {
	const collections = "global::System.Collections.Generic."
	n, value := f.Number(), f.value
	for _, part := range f.parts() {
		if part.spares != "" {
			g.line("private %sSpares<%s> %s;", csProto, part.kept, part.spares)
		}
	}
	nullable := value.typeName + when(value.isMessage, "?")
	if f.oneof != "" || f.flagged() {
		g.line("private %s _value%d = %s;", nullable, n, value.zero)
	}
	if f.flagged() {
		g.line("private bool _has%d;", n)
	}
	g.comment(f.FieldDescriptor)
	switch {
	case f.IsMap():
		g.line("public %sDictionary<%s, %s> %s { get; } = new();", collections, f.key.typeName, value.typeName, f.name)
	case f.IsList():
		g.line("public %sList<%s> %s { get; } = new();", collections, value.typeName, f.name)
	case f.oneof != "":
		g.line("public %s %s { get => %s == %d ? _value%[4]d : %s; set { _value%[4]d = value; %[3]s = %[6]s%[4]d; } }",
			nullable, f.name, f.oneof, n, value.zero, when(value.isMessage, "value == null ? 0 : "))
	case f.flagged():
		plain := strings.TrimPrefix(f.name, "@")
		g.line("public %s %s { get => _has%d ? _value%[3]d : %s; set { _value%[3]d = value; _has%[3]d = true; } }", nullable, f.name, n, value.zero)
		g.line("public bool %s => _has%d;", scope.claim("Has"+plain), n)
		g.line("public void %s() => _has%d = false;", scope.claim("Clear"+plain), n)
	default:
		g.line("public %s %s { get; set; }%s", nullable, f.name, when(value.zero == `""`, ` = "";`))
	}
	g.line("")
}
