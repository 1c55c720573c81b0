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
		case "codec":
			m.json = value.Enum() == option.Enum().Values().ByName("JSON").Number()
		case "rate":
			fields := option.Message().Fields()
			m.rate.PerSecond = value.Message().Get(fields.ByName("per_second")).Float()
			m.rate.Burst = int(value.Message().Get(fields.ByName("burst")).Uint())
		}
	}
	return m
}

// name returns the message's name within its package, such as Shop.BuyReq.
func (m *message) name() string {
	return strings.TrimPrefix(string(m.desc.FullName()), string(m.desc.ParentFile().Package())+".")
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
