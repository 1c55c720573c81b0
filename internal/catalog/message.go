package catalog

import (
	"encoding/json"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/evenstep/evenstep/wire"
)

// maxDepth is the nesting that a server accepts.
const maxDepth = 100

// A Message is one type of a schema.
type Message struct {
	Desc protoreflect.MessageDescriptor
	// Type has what a client needs to send the message. Its codec is wire.Raw.
	Type wire.Type
	// JSON says that bodies are protobuf's JSON mapping.
	JSON bool

	key   protoreflect.FieldDescriptor
	types *dynamicpb.Types
}

func newMessage(d protoreflect.MessageDescriptor) *Message {
	name := strings.TrimPrefix(string(d.FullName()), string(d.ParentFile().Package())+".")
	m := &Message{Desc: d, Type: wire.Type{Name: name, Codec: wire.Raw()}}
	for option, value := range d.Options().ProtoReflect().Range {
		switch option.FullName() {
		case "evenstep.id":
			m.Type.ID = wire.ID(value.Uint())
		case "evenstep.class":
			m.Type.Class = wire.Class(value.Enum())
		case "evenstep.compression":
			m.Type.Compression = wire.Compression(value.Enum())
		case "evenstep.sealed":
			m.Type.Sealed = value.Bool()
		case "evenstep.codec":
			m.JSON = value.Enum() == option.Enum().Values().ByName("JSON").Number()
		case "evenstep.key":
			m.Type.Keyless, m.key = value.String() == "none", d.Fields().ByName(protoreflect.Name(value.String()))
		}
	}
	return m
}

// Show returns a body as JSON, and the numbers of the top-level fields that the
// schema lacks. A body that is JSON already comes back whole.
func (m *Message) Show(body []byte) (_ json.RawMessage, unknown []int, _ error) {
	if m.JSON {
		var text json.RawMessage
		err := json.Unmarshal([]byte(strings.ToValidUTF8(string(body), "\uFFFD")), &text)
		return text, nil, err
	}
	msg := dynamicpb.NewMessage(m.Desc)
	// A change to a view may leave out a required field.
	if err := (proto.UnmarshalOptions{AllowPartial: true, Resolver: m.types, RecursionLimit: maxDepth}).Unmarshal(body, msg); err != nil {
		return nil, nil, err
	}
	for rest := msg.GetUnknown(); len(rest) > 0; {
		number, _, size := protowire.ConsumeField(rest)
		if size < 0 {
			break
		}
		unknown, rest = append(unknown, int(number)), rest[size:]
	}
	slices.Sort(unknown)
	text, err := protojson.MarshalOptions{AllowPartial: true, Resolver: m.types}.Marshal(msg)
	return text, slices.Compact(unknown), err
}

// Parse turns JSON that a person wrote into a body and its key. An unknown
// field is an error, since it is most likely misspelt.
func (m *Message) Parse(text []byte) (body []byte, key uint64, err error) {
	msg := dynamicpb.NewMessage(m.Desc)
	if err := (protojson.UnmarshalOptions{Resolver: m.types, RecursionLimit: maxDepth}).Unmarshal(text, msg); err != nil {
		return nil, 0, err
	}
	if m.key != nil {
		key = keyOf(msg.Get(m.key))
	}
	if m.JSON {
		body, err = protojson.MarshalOptions{Resolver: m.types}.Marshal(msg)
	} else {
		body, err = proto.Marshal(msg)
	}
	return body, key, err
}

func keyOf(value protoreflect.Value) uint64 {
	switch v := value.Interface().(type) {
	case bool:
		return protowire.EncodeBool(v)
	case protoreflect.EnumNumber:
		return uint64(v)
	case int32, int64:
		return uint64(value.Int())
	}
	return value.Uint()
}
