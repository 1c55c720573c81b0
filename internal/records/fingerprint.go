package records

import (
	"crypto/sha256"
	"encoding/binary"

	"google.golang.org/protobuf/proto"

	"github.com/evenstep/evenstep/wire"
)

// Fingerprint returns 16 bytes that are equal for equal messages of one type,
// however they travelled. They are stored, so they must never change.
func Fingerprint(msg wire.Message) ([]byte, error) {
	codec := wire.CodecOf(msg)
	if _, ok := msg.(proto.Message); ok {
		codec = wire.Protobuf() // the spacing of its JSON differs between builds
	}
	body, err := codec.Encode(binary.LittleEndian.AppendUint32(nil, uint32(msg.WireType().ID)), msg)
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(body)
	return sum[:16], nil
}
