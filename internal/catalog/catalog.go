// Package catalog looks up a game's messages and Evenstep's own at run time,
// for the tools that have a schema and no generated code. It imports none
// either, so that the generator can use it.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/evenstep/evenstep/internal/shipped"
	_ "github.com/evenstep/evenstep/proto" // fills shipped
	"github.com/evenstep/evenstep/wire"
)

// Unschemed names the ids of module 0 whose bodies are not protobuf.
var Unschemed = map[wire.ID]string{
	0x101: "Ping", 0x102: "Pong", 0x603: "Ack", 0x803: "Batch", 0x903: "Settle", 0xB03: "BulkData", 0xC03: "BulkAck",
}

// A Catalog does not change once made.
type Catalog struct {
	// Error is the body of whatever has the error mark.
	Error *Message

	byID  map[wire.ID]*Message
	files protoregistry.Files
	types *dynamicpb.Types
}

var systemFiles = sync.OnceValues(func() ([]protoreflect.FileDescriptor, error) {
	names, _ := fs.Glob(shipped.Schemas, "evenstep/*.proto") // the pattern is valid
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{
		Accessor: func(name string) (io.ReadCloser, error) { return shipped.Schemas.Open(name) },
	})}
	compiled, err := compiler.Compile(context.Background(), names...)
	var files []protoreflect.FileDescriptor
	for _, f := range compiled {
		files = append(files, f)
	}
	return files, err
})

// New returns the catalog of a game's compiled files, which may be none.
func New(game []protoreflect.FileDescriptor) (*Catalog, error) {
	system, err := systemFiles()
	if err != nil {
		return nil, fmt.Errorf("compiling Evenstep's own schema: %w", err)
	}
	c := &Catalog{byID: make(map[wire.ID]*Message)}
	for _, f := range slices.Concat(system, game) {
		if err := c.addFile(f); err != nil {
			return nil, err
		}
	}
	c.types = dynamicpb.NewTypes(&c.files)
	failure, err := c.types.FindMessageByName("evenstep.Error")
	if err != nil {
		return nil, err
	}
	c.Error = &Message{Desc: failure.Descriptor(), types: c.types}
	for _, m := range c.byID {
		m.types = c.types
	}
	return c, nil
}

func (c *Catalog) addFile(f protoreflect.FileDescriptor) error {
	if _, err := c.files.FindFileByPath(f.Path()); err == nil {
		return nil
	}
	c.addMessages(f.Messages())
	errs := []error{c.files.RegisterFile(f)}
	for i := range f.Imports().Len() {
		errs = append(errs, c.addFile(f.Imports().Get(i).FileDescriptor))
	}
	return errors.Join(errs...)
}

func (c *Catalog) addMessages(messages protoreflect.MessageDescriptors) {
	for i := range messages.Len() {
		if m := newMessage(messages.Get(i)); m.Type.ID != 0 {
			c.byID[m.Type.ID] = m
		}
		c.addMessages(messages.Get(i).Messages())
	}
}

// ByID returns the message that has the id, or nil.
func (c *Catalog) ByID(id wire.ID) *Message { return c.byID[id] }

// Name returns the name of an id, or "".
func (c *Catalog) Name(id wire.ID) string {
	if m := c.byID[id]; m != nil {
		return m.Type.Name
	}
	return Unschemed[id]
}

// Messages returns those that have an id, in its order.
func (c *Catalog) Messages() []*Message {
	var messages []*Message
	for _, id := range slices.Sorted(maps.Keys(c.byID)) {
		messages = append(messages, c.byID[id])
	}
	return messages
}

// Find returns the message of a name, with or without its package.
func (c *Catalog) Find(name string) (*Message, error) {
	var found *Message
	var known []string
	for _, m := range c.Messages() {
		switch {
		case string(m.Desc.FullName()) == name:
			return m, nil
		case m.Type.Name != name:
		case found != nil:
			return nil, fmt.Errorf("%q is both %s and %s; give the package too", name, found.Desc.FullName(), m.Desc.FullName())
		default:
			found = m
		}
		if !m.Type.ID.Reserved() && m.Type.ID.Kind() != wire.Response {
			known = append(known, m.Type.Name)
		}
	}
	if found == nil {
		return nil, fmt.Errorf("the schema has no message %q with an id; it has %s", name, strings.Join(known, ", "))
	}
	return found, nil
}
