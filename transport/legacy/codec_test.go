package legacy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/structpb"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// everything has a field of each shape, declared out of order.
var everything = func() protoreflect.MessageDescriptor {
	var file descriptorpb.FileDescriptorProto
	must(0, prototext.Unmarshal([]byte(`name: "all.proto" syntax: "proto3"
		enum_type {name: "Side" value {name: "LEFT" number: 0} value {name: "RIGHT" number: 1}}
		message_type {name: "All"
			field {name: "text" number: 11 type: TYPE_STRING}
			field {name: "small" number: 1 type: TYPE_SINT32}
			field {name: "look" number: 2 type: TYPE_UINT32}
			field {name: "gold" number: 3 type: TYPE_INT64}
			field {name: "id" number: 4 type: TYPE_UINT64}
			field {name: "on" number: 5 type: TYPE_BOOL}
			field {name: "side" number: 6 type: TYPE_ENUM type_name: ".Side"}
			field {name: "time" number: 7 type: TYPE_DOUBLE}
			field {name: "at" number: 8 type: TYPE_MESSAGE type_name: ".Point"}
			field {name: "path" number: 9 type: TYPE_MESSAGE type_name: ".Point" label: LABEL_REPEATED}
			field {name: "blob" number: 10 type: TYPE_BYTES}}
		message_type {name: "Point" field {name: "x" number: 1 type: TYPE_FLOAT}}`), &file))
	return must(protodesc.NewFile(&file, nil)).Messages().Get(0)
}()

var everythingLayout = must(layoutOf(everything, nil))

func all(text string) proto.Message {
	m := dynamicpb.NewMessage(everything)
	must(0, prototext.Unmarshal([]byte(text), m))
	return m
}

// pack writes values as a tutorial's ProtocolBytes does.
func pack(values ...any) string {
	var b []byte
	for _, value := range values {
		switch v := value.(type) {
		case int:
			b = binary.LittleEndian.AppendUint32(b, uint32(v))
		case float64:
			b = binary.LittleEndian.AppendUint32(b, math.Float32bits(float32(v)))
		case string:
			b = append(binary.LittleEndian.AppendUint32(b, uint32(len(v))), v...)
		}
	}
	return string(b)
}

func readAll(codec Codec, message []byte) (proto.Message, error) {
	r, m := &reader{codec: codec, rest: message}, dynamicpb.NewMessage(everything)
	if _, err := r.string(); err != nil {
		return nil, err
	}
	return m, everythingLayout.read(r, m)
}

func writeAll(codec Codec, m proto.Message) ([]byte, error) {
	w := newWriter(codec, "All")
	if err := everythingLayout.write(w, m.ProtoReflect()); err != nil {
		return nil, err
	}
	return w.message(1 << 20)
}

var golden = map[Codec]string{
	Text:  "All -1 4294967295 -3 4 1 1 0.5 1.25 2 7 -8  坦克",
	Bytes: pack("All", -1, -1, -3, 4, 1, 1, 0.5, 1.25, 2, 7.0, -8.0, "", "坦克"),
}

func TestFieldsTravelInTheOrderOfTheirNumbers(t *testing.T) {
	want := all(`small: -1 look: 4294967295 gold: -3 id: 4 on: true side: RIGHT time: 0.5 at {x: 1.25} path {x: 7} path {x: -8} text: "坦克"`)
	for codec, message := range golden {
		if got, err := readAll(codec, []byte(message)); err != nil || !proto.Equal(got, want) {
			t.Errorf("codec %d read %v, %v", codec, got, err)
		}
		if got, err := writeAll(codec, want); err != nil || string(got) != pack(message) {
			t.Errorf("codec %d wrote %q, %v", codec, got, err)
		}
	}
}

func TestABadFieldIsNamed(t *testing.T) {
	for _, c := range []struct {
		codec          Codec
		message, field string
		want           error
	}{
		{Text, "All", "small", errMissing},
		{Text, "All 2147483648", "small", errNumber},
		{Text, "All 1 -1", "look", errNumber},
		{Text, "All 1 1 1 1 True 1 1 1,5", "x", errNumber},
		{Text, "All 1 1 1 1 1 1 1 1 2000000000", "path", errCount},
		{Text, "All 1 1 1 1 1 1 1 1 0 a \xff", "text", errUTF8},
		{Bytes, pack("All", 1) + "\x01", "look", errMissing},
		{Bytes, pack("All", 1, 1, 1, 1, 1, 1, 1, 1, -1), "path", errCount},
		{Bytes, pack("All", 1, 1, 1, 1, 1, 1, 1, 1, 0, -1), "blob", errMissing},
	} {
		if _, err := readAll(c.codec, []byte(c.message)); !errors.Is(err, c.want) || !strings.Contains(err.Error(), "field "+c.field+":") {
			t.Errorf("%q: %v", c.message, err)
		}
	}
}

func TestWhatACodecCannotSayIsRefusedOnSending(t *testing.T) {
	for _, c := range []struct {
		codec   Codec
		message string
		want    error
	}{
		{Text, `text: "a b"`, errSpace},
		{Bytes, `text: "a b"`, nil},
		{Text, `gold: 2147483648`, nil},
		{Bytes, `gold: 2147483648`, errInt32},
		{Bytes, `id: 4294967296`, errInt32},
		{Bytes, `blob: "\xff"`, errUTF8},
	} {
		if _, err := writeAll(c.codec, all(c.message)); !errors.Is(err, c.want) {
			t.Errorf("codec %d, %s: %v", c.codec, c.message, err)
		}
	}
}

func TestAShapeWithoutAnOrderHasNoLayout(t *testing.T) {
	for want, m := range map[string]proto.Message{"is a map": new(structpb.Struct), "oneof": new(structpb.Value), "contains itself": new(descriptorpb.DescriptorProto)} {
		if _, err := layoutOf(m.ProtoReflect().Descriptor(), nil); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%T: %v", m, err)
		}
	}
}

func FuzzWhatIsReadCanBeWrittenAndReadAgain(f *testing.F) {
	for codec, message := range golden {
		f.Add(codec == Text, []byte(pack(message)))
	}
	f.Fuzz(func(t *testing.T, text bool, stream []byte) {
		codec := map[bool]Codec{true: Text, false: Bytes}[text]
		message, err := readMessage(bytes.NewReader(stream), 1<<10)
		if err != nil {
			return
		}
		if !bytes.HasPrefix(stream, message) {
			t.Fatalf("the message is %q", message)
		}
		first, err := readAll(codec, message[lengthSize:])
		if err != nil {
			return
		}
		second, err := readAll(codec, must(writeAll(codec, first))[lengthSize:])
		if err != nil || !proto.Equal(first, second) {
			t.Errorf("%v became %v, %v", first, second, err)
		}
	})
}
