// Package wire names what travels between a client and a server: message ids
// and types, errors, and the codecs that encode bodies.
//
// Both sides and all generated code import it, so it imports nothing else of
// Evenstep.
package wire

import (
	"fmt"
	"time"
)

// An ID identifies a message type: module<<24 | action<<8 | kind.
// Modules 0 and 240 to 255 belong to Evenstep.
type ID uint32

// A Kind is the low byte of an [ID].
type Kind uint8

// The kinds of message.
const (
	Request  Kind = 1 // expects a response or an error
	Response Kind = 2 // answers the request with the same module and action
	Notify   Kind = 3 // goes one way, in either direction
	Sync     Kind = 4 // a view that a room publishes
)

// Module returns the part of the game that the message belongs to.
func (id ID) Module() uint8 { return uint8(id >> 24) }

// Kind returns the kind of the message.
func (id ID) Kind() Kind { return Kind(id) }

// WithKind returns the id that has the same module and action, and kind k.
func (id ID) WithKind(k Kind) ID { return id&^0xFF | ID(k) }

// Reserved reports whether the id's module belongs to Evenstep.
func (id ID) Reserved() bool { return id.Module() == 0 || id.Module() >= 240 }

// String returns the id as a schema writes it, such as 0x04000101.
func (id ID) String() string { return fmt.Sprintf("0x%08X", uint32(id)) }

// A Class is the delivery that a message needs. Classes are not ordered
// against each other. Requests, responses and views are Control; a notify may
// be of any class.
type Class uint8

// The classes of message.
const (
	// Control arrives once and in order, or both ends get a resync.
	Control Class = iota
	// Realtime may be lost, and never arrives after a newer one with its key.
	Realtime
	// Soft is Realtime whose last value is resent until it has arrived.
	Soft
	// Notice is Control that yields to the three above.
	Notice
	// Bulk describes a transfer, whose bytes are paced on spare capacity.
	Bulk
)

// Compression says when a body is compressed. It is sent that way only if that
// makes it smaller.
type Compression uint8

// The choices of compression.
const (
	CompressAbove256 Compression = iota // bodies over 256 bytes
	CompressFrom64                      // bodies of 64 bytes or more
	CompressNever
)

// A Rate is a token bucket.
type Rate struct {
	// PerSecond is the steady rate.
	PerSecond float64
	// Burst is how many may arrive at once. Zero means one second's worth,
	// and at least 1.
	Burst int
}

// A Type describes one type of message. It must not change once in use.
type Type struct {
	ID    ID
	Name  string // for logs and metrics
	Class Class
	Rate  Rate  // per session; zero leaves only the session's own limit
	Codec Codec // nil means Protobuf

	Compression Compression
	// Sealed messages travel only encrypted, and are never compressed.
	Sealed bool
	// Keyless, for Realtime, means that a newer message replaces no older one.
	Keyless bool

	// Since is the schema version that added the message. A client of an older
	// version is never sent it.
	Since uint32
	// Until, if set, deprecates the message, which is refused from then on.
	Until     time.Time
	Direction Direction
	Budget    Budget
	// Idempotent lets a client retry the request after a system error.
	Idempotent bool
}

// A Message is a pointer to something that can be sent. `evenstep gen` writes
// the method for protobuf messages; write it by hand for any other.
type Message interface {
	// WireType returns the same Type on every call, also on a nil receiver.
	WireType() *Type
}

// A Keyed message, of class Realtime or Soft, replaces only the older ones that
// have its key. Without the method, all messages of a type and seat share one.
type Keyed interface {
	Message
	WireKey() uint64
}

// A Pointer is the [Message] *T. Generic functions use it to make a new T.
type Pointer[T any] interface {
	*T
	Message
}

// A Call is a request that knows its response, so that a client's call is
// typed. `evenstep gen` writes the method.
type Call[Rsp Message] interface {
	Message
	NewResponse() Rsp
}
