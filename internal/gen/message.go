package gen

import (
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/evenstep/evenstep/wire"
)

// Field numbers in descriptor.proto, which source positions are keyed by.
const (
	filePackageField    = 2
	messageOptionsField = 7
)

// A message is what a protobuf message's Evenstep options say.
type message struct {
	desc     protoreflect.MessageDescriptor
	options  map[protoreflect.Name]position // those that are set
	id       wire.ID
	class    wire.Class
	rate     wire.Rate
	json     bool
	response *message // of a request

	key         string // a field's name, or noKey
	compression wire.Compression
	sealed      bool

	since      uint32
	until      string // as written
	direction  wire.Direction
	budget     wire.Budget
	idempotent bool
}

// classNames are spelt as the constants of package wire.
var classNames = [...]string{
	wire.Control:  "Control",
	wire.Realtime: "Realtime",
	wire.Soft:     "Soft",
	wire.Notice:   "Notice",
	wire.Bulk:     "Bulk",
}

func isOurs(d protoreflect.Descriptor) bool { return d.ParentFile().Path() == optionsFile }

func readMessage(d protoreflect.MessageDescriptor) *message {
	m := &message{desc: d, options: map[protoreflect.Name]position{}}
	for option, value := range d.Options().ProtoReflect().Range {
		if !isOurs(option) {
			continue
		}
		m.options[option.Name()] = positionOf(d, messageOptionsField, int32(option.Number()))
		switch option.Name() {
		case "id":
			m.id = wire.ID(value.Uint())
		case "class":
			m.class = wire.Class(value.Enum())
		case "key":
			m.key = value.String()
		case "compression":
			m.compression = wire.Compression(value.Enum())
		case "sealed":
			m.sealed = value.Bool()
		case "since":
			m.since = uint32(value.Uint())
		case "until":
			m.until = value.String()
		case "direction":
			m.direction = wire.Direction(value.Enum())
		case "idempotent":
			m.idempotent = value.Bool()
		case "budget":
			m.budget = wire.Budget{
				MaxBytes:  int(part(value, "max_bytes").Uint()),
				PerSecond: part(value, "per_second").Float(),
				PerSender: part(value, "per_sender").Bool(),
			}
		case "codec":
			m.json = value.Enum() == option.Enum().Values().ByName("JSON").Number()
		case "rate":
			m.rate = wire.Rate{PerSecond: part(value, "per_second").Float(), Burst: int(part(value, "burst").Uint())}
		}
	}
	return m
}

// part returns a field of an option whose value is a message.
func part(option protoreflect.Value, name protoreflect.Name) protoreflect.Value {
	return option.Message().Get(option.Message().Descriptor().Fields().ByName(name))
}

// ourOptions returns the Evenstep options that d sets.
func ourOptions(d protoreflect.Descriptor) map[protoreflect.Name]setOption {
	set := map[protoreflect.Name]setOption{}
	for option, value := range d.Options().ProtoReflect().Range {
		if isOurs(option) {
			set[option.Name()] = setOption{value, positionOf(d, optionsField(d), int32(option.Number()))}
		}
	}
	return set
}

type setOption struct {
	protoreflect.Value
	at position
}

// optionsField returns the number of the options in d's part of descriptor.proto.
func optionsField(d protoreflect.Descriptor) int32 {
	switch d.(type) {
	case protoreflect.MessageDescriptor:
		return messageOptionsField
	case protoreflect.EnumDescriptor, protoreflect.EnumValueDescriptor:
		return 3
	}
	return 8 // of a file or a field
}

// name returns the message's name within its package, such as Shop.BuyReq.
func (m *message) name() string { return localName(m.desc) }

func localName(d protoreflect.Descriptor) string {
	return strings.TrimPrefix(string(d.FullName()), string(d.ParentFile().Package())+".")
}

// messagesOf returns f's messages that have an id.
func (s *schema) messagesOf(f protoreflect.FileDescriptor) []*message {
	var messages []*message
	for _, m := range s.messages {
		if m.desc.ParentFile().Path() == f.Path() {
			messages = append(messages, m)
		}
	}
	return messages
}

// eachMessage visits messages and those nested in them, outer before inner.
func eachMessage(messages protoreflect.MessageDescriptors, visit func(protoreflect.MessageDescriptor)) {
	for i := range messages.Len() {
		visit(messages.Get(i))
		eachMessage(messages.Get(i).Messages(), visit)
	}
}
