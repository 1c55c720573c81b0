package records

import (
	"encoding/hex"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/typepb"

	"github.com/evenstep/evenstep/wire"
)

type request struct{ proto.Message }

func (request) WireType() *wire.Type { return &wire.Type{ID: 0x09000101} }

func fingerprint(t *testing.T, msg proto.Message) string {
	t.Helper()
	sum, err := Fingerprint(request{msg})
	if err != nil {
		t.Fatal(err)
	}
	return hex.EncodeToString(sum)
}

// An older node keeps the fields that it lacks, and encodes them last.
func TestNodesOfDifferentSchemasAgreeOnAFingerprint(t *testing.T) {
	lacking := func(msg proto.Message, fields ...byte) { msg.ProtoReflect().SetUnknown(protoreflect.RawFields(fields)) }
	older := &durationpb.Duration{Nanos: 5}
	lacking(older, 0x08, 7)
	// The first 16 bytes of the SHA-256 of 01 01 00 09, 08 07 and 10 05.
	const want = "b76221e0571af1ece6e46206a20f69f8"
	if a, b := fingerprint(t, older), fingerprint(t, &durationpb.Duration{Seconds: 7, Nanos: 5}); a != want || b != want {
		t.Errorf("got %s and %s, want %s", a, b, want)
	}

	inner := &typepb.EnumValue{Number: 5}
	lacking(inner, 0x0a, 1, 'x')
	if fingerprint(t, &typepb.Enum{Enumvalue: []*typepb.EnumValue{inner}}) != fingerprint(t, &typepb.Enum{Enumvalue: []*typepb.EnumValue{{Name: "x", Number: 5}}}) {
		t.Error("they differ over a field of a field")
	}
}

func TestAFingerprintKeepsTheOrderOfAList(t *testing.T) {
	a, b := structpb.NewStringValue("a"), structpb.NewStringValue("b")
	ab, ba := &structpb.ListValue{Values: []*structpb.Value{a, b}}, &structpb.ListValue{Values: []*structpb.Value{b, a}}
	if got := fingerprint(t, ab); got == fingerprint(t, ba) || got == fingerprint(t, &emptypb.Empty{}) {
		t.Error("different messages have one fingerprint")
	}
}
