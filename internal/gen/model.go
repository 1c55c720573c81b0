package gen

import (
	"context"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/evenstep/evenstep/wire"
)

// A Schema is a compiled and validated folder, for tools other than the generator.
type Schema struct {
	Dir string
	// Files are sorted by path, and have source positions and comments.
	Files []protoreflect.FileDescriptor
	// Messages are those with an id, in source order.
	Messages   []*Message
	Errors     []Error
	Version    uint32      // 0 if no file gives one
	RoomBudget *RoomBudget // nil if no file gives one
}

// A Message is what the options of a message with an id say.
type Message struct {
	Desc  protoreflect.MessageDescriptor
	Name  string // within its package
	ID    wire.ID
	Class wire.Class
	// Key is a field's name, "none", or empty.
	Key         string
	Rate        wire.Rate
	JSON        bool
	Compression wire.Compression
	Sealed      bool
	Since       uint32
	// Until is the first instant at which the message no longer works, or zero.
	Until time.Time
	// Direction is inferred for all kinds but a notify.
	Direction  wire.Direction
	Budget     wire.Budget
	Idempotent bool
	Response   *Message // of a request
	// Options has the place of each option that is set, by its name.
	Options map[string]Position
}

// A Position is a place in a schema. Lines count from 1.
type Position struct {
	File string // relative to the schema's folder
	Line int
}

func (p position) export() Position { return Position{p.file, p.line} }

// PositionOf returns where d is declared.
func PositionOf(d protoreflect.Descriptor) Position { return positionOf(d).export() }

// Compile reads the .proto files under dir. Its error names each mistake by
// file, line and column. system is as in [Config].
func Compile(ctx context.Context, dir string, system bool) (*Schema, error) {
	s, err := compile(ctx, dir, system)
	if err != nil {
		return nil, err
	}
	out := &Schema{Dir: dir, Files: s.files, Errors: s.errors, Version: s.version, RoomBudget: s.roomBudget}
	byID := map[wire.ID]*Message{}
	for _, m := range s.messages {
		e := &Message{
			Desc: m.desc, Name: m.name(), ID: m.id, Class: m.class, Key: m.key, Rate: m.rate, JSON: m.json,
			Compression: m.compression, Sealed: m.sealed, Since: m.since, Until: m.end(), Direction: m.travels(),
			Budget: m.budget, Idempotent: m.idempotent, Options: map[string]Position{},
		}
		for name, at := range m.options {
			e.Options[string(name)] = at.export()
		}
		byID[m.id] = e
		out.Messages = append(out.Messages, e)
	}
	for _, m := range s.messages {
		if m.response != nil {
			byID[m.id].Response = byID[m.response.id]
		}
	}
	return out, nil
}
