package gen

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// csKinds has the C# type of each kind, and its method of ProtoReader and ProtoWriter.
var csKinds = map[protoreflect.Kind]struct {
	typeName, method string
	wireType         protowire.Type
}{
	protoreflect.BoolKind:     {"bool", "Bool", protowire.VarintType},
	protoreflect.EnumKind:     {"", "Int32", protowire.VarintType},
	protoreflect.Int32Kind:    {"int", "Int32", protowire.VarintType},
	protoreflect.Sint32Kind:   {"int", "SInt32", protowire.VarintType},
	protoreflect.Uint32Kind:   {"uint", "UInt32", protowire.VarintType},
	protoreflect.Int64Kind:    {"long", "Int64", protowire.VarintType},
	protoreflect.Sint64Kind:   {"long", "SInt64", protowire.VarintType},
	protoreflect.Uint64Kind:   {"ulong", "UInt64", protowire.VarintType},
	protoreflect.Sfixed32Kind: {"int", "SFixed32", protowire.Fixed32Type},
	protoreflect.Fixed32Kind:  {"uint", "Fixed32", protowire.Fixed32Type},
	protoreflect.FloatKind:    {"float", "Float", protowire.Fixed32Type},
	protoreflect.Sfixed64Kind: {"long", "SFixed64", protowire.Fixed64Type},
	protoreflect.Fixed64Kind:  {"ulong", "Fixed64", protowire.Fixed64Type},
	protoreflect.DoubleKind:   {"double", "Double", protowire.Fixed64Type},
	protoreflect.StringKind:   {"string", "String", protowire.BytesType},
	protoreflect.BytesKind:    {"global::System.ReadOnlyMemory<byte>", "Bytes", protowire.BytesType},
	protoreflect.MessageKind:  {"", "Message", protowire.BytesType},
	protoreflect.GroupKind:    {"", "Group", protowire.StartGroupType},
}

// A csValue is one value of a field: the field, an element, or a map's key or value.
type csValue struct {
	kind      protoreflect.Kind
	typeName  string
	zero      string
	tag       uint64
	isMessage bool
	// spares is the member that keeps what decoding allocated, and kept the type of that.
	spares, kept string
}

type csField struct {
	protoreflect.FieldDescriptor
	name       string
	oneof      string // the member that holds the case
	key, value csValue
}

// fieldsOf returns d's fields in the order of their declarations.
func (g *csFile) fieldsOf(d protoreflect.MessageDescriptor, scope csScope) []*csField {
	var fields []*csField
	for _, desc := range each(d.Fields()) {
		f := &csField{FieldDescriptor: desc, name: scope.claim(csPascal(string(desc.Name())))}
		if oneof := desc.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
			f.oneof = fmt.Sprint("_case", oneof.Index())
		}
		if desc.IsMap() {
			f.key = g.valueOf(desc.MapKey(), fmt.Sprint("_keys", desc.Number()))
			desc = desc.MapValue()
		}
		f.value = g.valueOf(desc, fmt.Sprint("_spares", f.Number()))
		fields = append(fields, f)
	}
	return fields
}

func (g *csFile) valueOf(d protoreflect.FieldDescriptor, spares string) csValue {
	kind := csKinds[d.Kind()]
	v := csValue{kind: d.Kind(), typeName: kind.typeName, zero: "default", tag: protowire.EncodeTag(d.Number(), kind.wireType)}
	switch {
	case d.Message() != nil:
		v.typeName, v.zero, v.isMessage = g.of(d.Message()), "null", true
		v.spares, v.kept = spares, v.typeName
	case d.Enum() != nil:
		v.typeName, v.zero = g.of(d.Enum()), g.of(d.Enum().Values().Get(0))
	case v.kind == protoreflect.StringKind:
		v.spares, v.kept, v.zero = spares, "string", `""`
	case v.kind == protoreflect.BytesKind:
		v.spares, v.kept = spares, "byte[]"
	}
	if d.HasDefault() {
		v.zero = g.defaultOf(d, v.typeName)
	}
	return v
}

func (g *csFile) defaultOf(d protoreflect.FieldDescriptor, typeName string) string {
	switch value := d.Default().Interface().(type) {
	case protoreflect.EnumNumber:
		return g.of(d.DefaultEnumValue())
	case string:
		return csString(value)
	case []byte:
		return "new byte[] { " + strings.ReplaceAll(fmt.Sprintf("% #x", value), " ", ", ") + " }"
	case float32, float64:
		switch x := d.Default().Float(); {
		case math.IsNaN(x):
			return typeName + ".NaN"
		case math.IsInf(x, 1):
			return typeName + ".PositiveInfinity"
		case math.IsInf(x, -1):
			return typeName + ".NegativeInfinity"
		default:
			return strconv.FormatFloat(x, 'g', -1, 64) + typeName[:1]
		}
	default:
		return fmt.Sprint(value)
	}
}

func (v csValue) write(value string) string {
	switch v.kind {
	case protoreflect.EnumKind:
		value = "(int)" + value
	case protoreflect.GroupKind:
		value += fmt.Sprint(", ", v.tag)
	}
	return fmt.Sprintf("w.%s(%s);", csKinds[v.kind].method, value)
}

func (v csValue) writeTagged(value string) string {
	return fmt.Sprintf("w.Tag(%d); %s", v.tag, v.write(value))
}

func (v csValue) fresh() string {
	return fmt.Sprintf("r.Fresh(ref %s, () => new %s())", v.spares, v.typeName)
}

// read returns the expression for the next value. A message is merged into that of into.
func (v csValue) read(into string) string {
	call := "r." + csKinds[v.kind].method
	switch {
	case v.isMessage:
		return call + "(" + into + when(v.kind == protoreflect.GroupKind, ", tag") + ")"
	case v.spares != "":
		return call + "(ref " + v.spares + ")"
	}
	return when(v.kind == protoreflect.EnumKind, "("+v.typeName+")") + call + "()"
}

func (f *csField) parts() []csValue { return []csValue{f.key, f.value} }

// flagged reports whether the field has a flag for its presence.
func (f *csField) flagged() bool { return f.HasPresence() && f.oneof == "" && !f.value.isMessage }

func (f *csField) delimitedTag() uint64 { return protowire.EncodeTag(f.Number(), protowire.BytesType) }

func (f *csField) clearing() string {
	var code string
	switch {
	case f.IsMap() || f.IsList():
		code = f.name + ".Clear();"
	case f.oneof != "":
		code = f.oneof + " = 0;"
	case f.flagged():
		code = fmt.Sprintf("_has%d = false;", f.Number())
	default:
		code = f.name + " = " + f.value.zero + ";"
	}
	for _, part := range f.parts() {
		code += when(part.spares != "", " "+part.spares+".Release();")
	}
	return code
}

func (f *csField) writing() string {
	delimited := func(body string) string {
		return fmt.Sprintf("{ w.Tag(%d); int at = w.Begin(); %s w.End(at); }", f.delimitedTag(), body)
	}
	loop := "foreach (var e in " + f.name + ") "
	var present string
	switch kind := f.value.kind; {
	case f.IsMap():
		return loop + delimited(f.key.writeTagged("e.Key")+" "+f.value.writeTagged("e.Value"))
	case f.IsPacked():
		return "if (" + f.name + ".Count > 0) " + delimited(loop+f.value.write("e"))
	case f.IsList():
		return loop + "{ " + f.value.writeTagged("e") + " }"
	case f.value.isMessage:
		present = f.name + " != null"
	case f.oneof != "":
		present = fmt.Sprint(f.oneof, " == ", f.Number())
	case f.flagged():
		present = fmt.Sprint("_has", f.Number())
	case kind == protoreflect.StringKind:
		present = "!string.IsNullOrEmpty(" + f.name + ")"
	case kind == protoreflect.BytesKind:
		present = "!" + f.name + ".IsEmpty"
	case kind == protoreflect.FloatKind || kind == protoreflect.DoubleKind:
		present = "global::System.BitConverter.DoubleToInt64Bits(" + f.name + ") != 0" // -0 is a value
	default:
		present = f.name + " != default"
	}
	return "if (" + present + ") { " + f.value.writeTagged(f.name) + " }"
}

// readings returns a case of ReadField for each tag that the field may come with.
func (f *csField) readings() []string {
	v := f.value
	delimited := func(before, body, after string) string {
		return fmt.Sprintf("case %d: { %sint outer = r.Enter(); while (r.More) %s r.Leave(outer); %s}", f.delimitedTag(), before, body, after)
	}
	switch {
	case f.IsMap():
		zero := v.zero
		if v.isMessage {
			zero = v.fresh()
		}
		return []string{delimited(
			fmt.Sprintf("%s k = %s; %s v = %s; ", f.key.typeName, f.key.zero, v.typeName, zero),
			fmt.Sprintf("{ tag = r.Tag(); if (tag == %d) k = %s; else if (tag == %d) v = %s; else r.Skip(tag); }", f.key.tag, f.key.read(""), v.tag, v.read("v")),
			f.name+"[k] = v; ")}
	case f.IsList():
		add := f.name + ".Add(" + v.read(v.fresh()) + ");"
		cases := []string{fmt.Sprintf("case %d: %s", v.tag, add)}
		if v.spares == "" {
			cases = append(cases, delimited("", add, ""))
		}
		return cases
	}
	return []string{fmt.Sprintf("case %d: %s = %s;", v.tag, f.name, v.read(f.name+" ?? "+v.fresh()))}
}
