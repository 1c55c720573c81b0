package wire

import (
	"encoding"
	"encoding/json"
	"fmt"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
)

// A Codec turns messages into bodies and back. It is used from many
// goroutines at once.
type Codec interface {
	// Name is a short name for logs, such as "protobuf".
	Name() string
	// Encode appends the body of m to dst.
	Encode(dst []byte, m Message) ([]byte, error)
	// Decode fills the zero message m. It must copy what it keeps: body is
	// valid only during the call.
	Decode(body []byte, m Message) error
	// Describe returns m as short text for a log.
	Describe(m Message) string
}

// Protobuf returns the default codec, for generated messages.
func Protobuf() Codec { return protobufCodec{} }

// JSON returns a codec that uses protobuf's JSON mapping for generated
// messages and encoding/json for all others. It ignores unknown fields.
func JSON() Codec { return jsonCodec{} }

// Raw returns a codec for messages that implement [encoding.BinaryAppender]
// and [encoding.BinaryUnmarshaler], for example by embedding [Bytes].
func Raw() Codec { return rawCodec{} }

// CodecOf returns the codec of m's type.
func CodecOf(m Message) Codec {
	if c := m.WireType().Codec; c != nil {
		return c
	}
	return protobufCodec{}
}

// Bytes is a body that is sent as it is. Embed it in a message whose codec is
// [Raw].
type Bytes struct{ Data []byte }

// AppendBinary appends Data to dst.
func (b *Bytes) AppendBinary(dst []byte) ([]byte, error) { return append(dst, b.Data...), nil }

// UnmarshalBinary sets Data to a copy of body.
func (b *Bytes) UnmarshalBinary(body []byte) error {
	b.Data = make([]byte, len(body))
	copy(b.Data, body)
	return nil
}

const maxDescription = 256

func shorten(s string) string {
	if len(s) <= maxDescription {
		return s
	}
	return strings.ToValidUTF8(s[:maxDescription], "") + "…"
}

func unsuited(c Codec, m Message, needs string) error {
	return fmt.Errorf("wire: the %s codec needs %s, which %T is not; set another Codec in its Type", c.Name(), needs, m)
}

type protobufCodec struct{}

func (protobufCodec) Name() string { return "protobuf" }

func (c protobufCodec) Encode(dst []byte, m Message) ([]byte, error) {
	p, ok := m.(proto.Message)
	if !ok {
		return dst, unsuited(c, m, "a proto.Message")
	}
	// Sorted maps keep equal views equal byte for byte.
	return proto.MarshalOptions{Deterministic: true}.MarshalAppend(dst, p)
}

// maxDepth bounds the nesting of a decoded message, and with it the stack
// that a small hostile body can claim.
const maxDepth = 100

func (c protobufCodec) Decode(body []byte, m Message) error {
	p, ok := m.(proto.Message)
	if !ok {
		return unsuited(c, m, "a proto.Message")
	}
	return proto.UnmarshalOptions{Merge: true, RecursionLimit: maxDepth}.Unmarshal(body, p)
}

func (protobufCodec) Describe(m Message) string {
	if p, ok := m.(proto.Message); ok {
		return shorten(prototext.MarshalOptions{}.Format(p))
	}
	return fmt.Sprintf("%T", m)
}

type jsonCodec struct{}

func (jsonCodec) Name() string { return "json" }

func (jsonCodec) Encode(dst []byte, m Message) ([]byte, error) {
	if p, ok := m.(proto.Message); ok {
		return protojson.MarshalOptions{}.MarshalAppend(dst, p)
	}
	body, err := json.Marshal(m)
	return append(dst, body...), err
}

func (jsonCodec) Decode(body []byte, m Message) error {
	if p, ok := m.(proto.Message); ok {
		return protojson.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: maxDepth}.Unmarshal(body, p)
	}
	return json.Unmarshal(body, m)
}

func (c jsonCodec) Describe(m Message) string {
	body, err := c.Encode(nil, m)
	if err != nil {
		return err.Error()
	}
	return shorten(string(body))
}

type rawCodec struct{}

func (rawCodec) Name() string { return "raw" }

func (c rawCodec) Encode(dst []byte, m Message) ([]byte, error) {
	if a, ok := m.(encoding.BinaryAppender); ok {
		return a.AppendBinary(dst)
	}
	return dst, unsuited(c, m, "an encoding.BinaryAppender")
}

func (c rawCodec) Decode(body []byte, m Message) error {
	if u, ok := m.(encoding.BinaryUnmarshaler); ok {
		return u.UnmarshalBinary(body)
	}
	return unsuited(c, m, "an encoding.BinaryUnmarshaler")
}

func (c rawCodec) Describe(m Message) string {
	body, err := c.Encode(nil, m)
	if err != nil {
		return err.Error()
	}
	return shorten(fmt.Sprintf("%d bytes %x", len(body), body[:min(len(body), maxDescription)]))
}
