package gen

import (
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/evenstep/evenstep/wire"
)

// noKey is the key of a message that replaces nothing.
const noKey = "none"

// checkDelivery reports a class, key, compression and sealing that do not go
// together, or with m's kind.
func checkDelivery(r *report, m *message) {
	if m.class != wire.Control && m.id.Kind() != wire.Notify {
		r.add(m.options["class"], "%s has the class %s, but requests, responses and views are always CONTROL; remove the class, or make this a notify (%v)",
			m.name(), m.classOption(), m.id.WithKind(wire.Notify))
	}
	if at, ok := m.options["key"]; ok {
		checkKey(r, at, m)
	}
	if m.sealed && m.compression == wire.CompressFrom64 {
		r.add(m.options["compression"], "%s is sealed, and a sealed body is never compressed, because its length would betray its content; remove the compression", m.name())
	}
	if m.sealed && m.class == wire.Bulk {
		r.add(m.options["sealed"], "%s is BULK, so only the description of a transfer would be sealed, not its bytes; remove sealed and use TLS, or send the secret as CONTROL", m.name())
	}
}

func checkKey(r *report, at position, m *message) {
	field := m.keyField()
	switch {
	case m.class != wire.Realtime && m.class != wire.Soft:
		r.add(at, "%s has a key, but a %s message replaces no other; remove the key, or make the class REALTIME or SOFT", m.name(), m.classOption())
	case m.keyless() && m.class == wire.Soft:
		r.add(at, "%s has the key %q, but SOFT resends the last value of each key; name a field, remove the key, or make the class REALTIME", m.name(), noKey)
	case m.keyless() && field != nil:
		r.add(at, "%s has the key %q, which means no key, and a field of that name; rename the field", m.name(), noKey)
	case m.keyless():
	case field == nil:
		r.add(at, "%s has the key %q, but no such field; name one of its integer, enum or bool fields", m.name(), m.key)
	case field.Cardinality() == protoreflect.Repeated:
		r.add(at, "%s has the key %q, which holds many values; name a single integer, enum or bool", m.name(), m.key)
	case keyFormOf(field) == unfitKey:
		r.add(at, "%s has the key %q, whose type is %v; name an integer, enum or bool field", m.name(), m.key, field.Kind())
	case field.ContainingOneof() != nil && !field.ContainingOneof().IsSynthetic():
		r.add(at, "%s has the key %q, which is in the oneof %s, so not every message has it; move it out", m.name(), m.key, field.ContainingOneof().Name())
	}
}

// classOption returns m's class as a schema spells it.
func (m *message) classOption() string { return strings.ToUpper(classNames[m.class]) }

func (m *message) keyless() bool { return m.key == noKey }

// keyField returns the field that m's key names, or nil.
func (m *message) keyField() protoreflect.FieldDescriptor {
	return m.desc.Fields().ByName(protoreflect.Name(m.key))
}

// A keyForm is how a field's value becomes a 64-bit key.
type keyForm int

const (
	unfitKey keyForm = iota
	unsignedKey
	signedKey
	boolKey
)

func keyFormOf(field protoreflect.FieldDescriptor) keyForm {
	switch field.Kind() {
	case protoreflect.Uint32Kind, protoreflect.Uint64Kind, protoreflect.Fixed32Kind, protoreflect.Fixed64Kind:
		return unsignedKey
	case protoreflect.Int32Kind, protoreflect.Int64Kind, protoreflect.Sint32Kind, protoreflect.Sint64Kind,
		protoreflect.Sfixed32Kind, protoreflect.Sfixed64Kind, protoreflect.EnumKind:
		return signedKey
	case protoreflect.BoolKind:
		return boolKey
	}
	return unfitKey
}
