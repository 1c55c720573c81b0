// Package contract reduces a schema to what old clients depend on, and stores
// that as a lock file. It imports the generator's compiler and wire.
package contract

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/evenstep/evenstep/internal/check/finding"
	"github.com/evenstep/evenstep/internal/gen"
	"github.com/evenstep/evenstep/wire"
)

// A Contract is one state of a schema. Its names are full names.
type Contract struct {
	Version   uint32
	VersionAt finding.Place
	Messages  map[string]*Message
	Enums     map[string]*Enum
	Errors    map[wire.Code]*Error
	Methods   map[string]*Method

	// What earlier states used and this one does not, with its last name. A
	// schema cannot say this, so it is handed from lock file to lock file.
	RetiredIDs   map[wire.ID]string
	RetiredCodes map[wire.Code]string
}

func empty() *Contract {
	return &Contract{
		Messages: map[string]*Message{}, Enums: map[string]*Enum{}, Errors: map[wire.Code]*Error{}, Methods: map[string]*Method{},
		RetiredIDs: map[wire.ID]string{}, RetiredCodes: map[wire.Code]string{},
	}
}

// A Type is what messages and enums have in common.
type Type struct {
	Name          string
	At            finding.Place
	Deprecated    bool
	Reserved      Numbers
	ReservedNames []string
	// Retired numbers were given up without being reserved.
	Retired Numbers
}

// ShortName returns the last part of the name.
func (t *Type) ShortName() string { return t.Name[strings.LastIndexByte(t.Name, '.')+1:] }

// WellKnown reports whether the type comes with protobuf.
func (t *Type) WellKnown() bool { return strings.HasPrefix(t.Name, "google.protobuf.") }

// A Message has an ID of 0 if it is only a part of others.
type Message struct {
	Type
	Fields []*Field // by number
	Was    Was

	ID         wire.ID
	Class      string // as a schema spells it; empty for CONTROL
	Key        string // a field's name, "none" or empty
	Direction  string // as a schema spells it; empty for BOTH_WAYS
	JSON       bool
	Sealed     bool
	Idempotent bool
	Since      uint32
	Until      string // the last day on which it works
	Rate       float64
	Burst      uint32

	// Options has the place of each option that is set, unless the message is
	// from a lock file.
	Options map[string]finding.Place
}

// Directions other than both ways.
const (
	ToServer = "TO_SERVER"
	ToClient = "TO_CLIENT"
)

// OptionAt returns where the option is set, or else where m is declared.
func (m *Message) OptionAt(option string) finding.Place { return cmp.Or(m.Options[option], m.At) }

// Field returns the field with the number, or nil.
func (m *Message) Field(number int32) *Field {
	if i, ok := slices.BinarySearchFunc(m.Fields, number, func(f *Field, n int32) int { return cmp.Compare(f.Number, n) }); ok {
		return m.Fields[i]
	}
	return nil
}

// FieldNamed returns the field with the name, or nil.
func (m *Message) FieldNamed(name string) *Field {
	if i := slices.IndexFunc(m.Fields, func(f *Field) bool { return f.Name == name }); i >= 0 {
		return m.Fields[i]
	}
	return nil
}

// A Field is a field or an extension. For a map, Kind and Of describe a value.
type Field struct {
	Number   int32
	Name     string
	Was      Was
	At       finding.Place
	Kind     string // a scalar type, "message", "group" or "enum"
	Of       string // the message or enum
	MapKey   string
	Repeated bool // a list, not a map
	Required bool
	Presence bool // unset differs from zero
	Oneof    string
	JSONName string // empty if it follows from Name
	Default  string // empty for the zero value
	Rules    gen.Rules

	Desc protoreflect.FieldDescriptor // nil in a lock file
}

// NameInJSON returns the key that the JSON codec writes.
func (f *Field) NameInJSON() string { return cmp.Or(f.JSONName, lowerCamel(f.Name)) }

func lowerCamel(name string) string {
	words := strings.Split(name, "_")
	for i, word := range words {
		if i > 0 && word != "" {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}

// An Enum lists its values by number; of aliases, the one that JSON writes is first.
type Enum struct {
	Type
	Values []*Value
}

// Value returns the first value with the number, or nil.
func (e *Enum) Value(number int32) *Value {
	if i, ok := slices.BinarySearchFunc(e.Values, number, func(v *Value, n int32) int { return cmp.Compare(v.Number, n) }); ok {
		return e.Values[i]
	}
	return nil
}

// ValueNamed returns the value with the name, or nil.
func (e *Enum) ValueNamed(name string) *Value {
	if i := slices.IndexFunc(e.Values, func(v *Value) bool { return v.Name == name }); i >= 0 {
		return e.Values[i]
	}
	return nil
}

// A Value is one name of an enum.
type Value struct {
	Number int32
	Name   string
	Was    Was
	At     finding.Place
}

// An Error is a value of an error table.
type Error struct {
	Code  wire.Code
	Name  string // of the value, within its table
	Table string
	Key   string
	At    finding.Place
}

// A Method is an rpc of a service. Evenstep serves none, but a schema may be
// shared with something that does.
type Method struct {
	Name                string
	At                  finding.Place
	Request, Response   string
	StreamIn, StreamOut bool
	Deprecated          bool
}

// InOrder returns a map's values in the order of their keys.
func InOrder[K cmp.Ordered, V any](m map[K]V) []V {
	values := make([]V, 0, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[key])
	}
	return values
}

// ByID returns the messages that have an id.
func (c *Contract) ByID() map[wire.ID]*Message {
	byID := map[wire.ID]*Message{}
	for _, m := range c.Messages {
		if m.ID != 0 {
			byID[m.ID] = m
		}
	}
	return byID
}

// Reach returns the names of the messages for which root is true, and of the
// messages and enums that they contain.
func (c *Contract) Reach(root func(*Message) bool) map[string]bool {
	reached := map[string]bool{}
	for _, m := range c.Messages {
		if root(m) {
			c.Mark(reached, m.Name)
		}
	}
	return reached
}

// Mark adds a type, and those that it contains, to reached.
func (c *Contract) Mark(reached map[string]bool, name string) {
	if name == "" || reached[name] {
		return
	}
	reached[name] = true
	if m := c.Messages[name]; m != nil {
		for _, f := range m.Fields {
			c.Mark(reached, f.Of)
		}
	}
}

// Inherit takes over what a lock file of the same schema has retired.
func (c *Contract) Inherit(lock *Contract) {
	maps.Copy(c.RetiredIDs, lock.RetiredIDs)
	maps.Copy(c.RetiredCodes, lock.RetiredCodes)
	for _, m := range c.Messages {
		delete(c.RetiredIDs, m.ID)
		if locked := lock.Messages[m.Name]; locked != nil {
			m.Retired = locked.Retired.Without(m.Numbers())
		}
	}
	for _, e := range c.Enums {
		if locked := lock.Enums[e.Name]; locked != nil {
			e.Retired = locked.Retired.Without(e.Numbers())
		}
	}
	for code := range c.Errors {
		delete(c.RetiredCodes, code)
	}
}
