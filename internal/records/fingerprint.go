package records

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/evenstep/evenstep/wire"
)

// Fingerprint returns 16 bytes that are equal for equal messages of one type,
// however they travelled. They are stored, so they must never change.
func Fingerprint(msg wire.Message) ([]byte, error) {
	codec := wire.CodecOf(msg)
	p, isProto := msg.(proto.Message)
	if isProto {
		codec = wire.Protobuf() // the spacing of its JSON differs between builds
	}
	body, err := codec.Encode(nil, msg)
	if err != nil {
		return nil, err
	}
	if isProto {
		sortFields(body, p.ProtoReflect().Descriptor())
	}
	sum := sha256.Sum256(append(binary.LittleEndian.AppendUint32(nil, uint32(msg.WireType().ID)), body...))
	return sum[:16], nil
}

// sortFields puts an encoded message's fields in the order of their numbers. The
// runtime promises no order, and writes oneofs and the fields that its schema
// lacks last, so the nodes of a rolling deploy would disagree.
func sortFields(body []byte, of protoreflect.MessageDescriptor) {
	type field struct {
		number protowire.Number
		bytes  []byte
	}
	var fields []field
	for rest := bytes.Clone(body); len(rest) > 0; {
		number, typ, size := protowire.ConsumeField(rest)
		if size < 0 {
			return
		}
		if fd := of.Fields().ByNumber(number); fd != nil && fd.Message() != nil && typ == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(rest)
			inner, _ := protowire.ConsumeBytes(rest[tag:])
			sortFields(inner, fd.Message())
		}
		fields, rest = append(fields, field{number, rest[:size]}), rest[size:]
	}
	slices.SortStableFunc(fields, func(a, b field) int { return cmp.Compare(a.number, b.number) })
	for _, f := range fields {
		body = body[copy(body, f.bytes):]
	}
}
