package wire_test

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/evenstep/evenstep/internal/vectors"
	"github.com/evenstep/evenstep/wire"
)

type note struct {
	Text string `json:"text"`
}

var noteType = wire.Type{ID: 0x04000103, Name: "Note", Codec: wire.JSON()}

func (*note) WireType() *wire.Type { return &noteType }

type blob struct{ wire.Bytes }

var blobType = wire.Type{ID: 0x04000203, Name: "Blob", Codec: wire.Raw()}

func (*blob) WireType() *wire.Type { return &blobType }

type list struct{ *structpb.ListValue }

func (*list) WireType() *wire.Type { return &wire.Type{ID: 0x04000303, Name: "List"} }

func TestCodecsAppendAndCopy(t *testing.T) {
	long := strings.Repeat("é", 500)
	for sent, got := range map[wire.Message]wire.Message{&note{long}: new(note), &blob{wire.Bytes{Data: []byte(long)}}: new(blob)} {
		codec := wire.CodecOf(sent)
		out, err := codec.Encode([]byte("head"), sent)
		if err != nil || string(out[:4]) != "head" || codec.Decode(out[4:], got) != nil {
			t.Fatalf("%s: %q, %v", codec.Name(), out, err)
		}
		clear(out)
		if !reflect.DeepEqual(got, sent) {
			t.Errorf("%s: got %v", codec.Name(), got)
		}
		if text := codec.Describe(sent); len(text) > 300 || len(text) < 100 || !utf8.ValidString(text) {
			t.Errorf("%s describes it as %q", codec.Name(), text)
		}
	}
}

func TestACodecNamesAMessageThatDoesNotSuitIt(t *testing.T) {
	for _, codec := range []wire.Codec{wire.Protobuf(), wire.Raw()} {
		if _, err := codec.Encode(nil, &note{}); err == nil || !strings.Contains(err.Error(), "note") {
			t.Errorf("%s: %v", codec.Name(), err)
		}
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	for depth, ok := range map[int]bool{20: true, 200: false} {
		value := new(structpb.ListValue)
		for range depth {
			value = &structpb.ListValue{Values: []*structpb.Value{structpb.NewListValue(value)}}
		}
		body, _ := wire.Protobuf().Encode(nil, &list{value})
		if err := wire.Protobuf().Decode(body, &list{new(structpb.ListValue)}); (err == nil) != ok {
			t.Errorf("depth %d: %v", depth, err)
		}
	}
}

func TestOwnErrorsMatchTheVectorsAndTheProtocolPage(t *testing.T) {
	source, _ := os.ReadFile("reasons.go")
	page, _ := os.ReadFile("../docs/protocol.md")
	types := map[string]wire.ErrorType{"Argument": wire.Argument, "Logic": wire.Logic, "System": wire.System}
	declared := map[wire.Code]string{}
	for _, m := range regexp.MustCompile(`NewError\((\d+), (\w+), (\d+), "(.+)"\)`).FindAllStringSubmatch(string(source), -1) {
		module, _ := strconv.Atoi(m[1])
		number, _ := strconv.Atoi(m[3])
		declared[wire.NewError(uint8(module), types[m[2]], uint16(number), "").Code] += m[4]
	}
	golden := map[wire.Code]string{}
	for _, e := range vectors.Load[wire.Error](t, "errors") {
		golden[e.Code] = e.Key
		if row := fmt.Sprintf("| `0x%08X` | `%s` |", uint32(e.Code), strings.TrimPrefix(e.Key, "evenstep.")); !strings.Contains(string(page), row) {
			t.Errorf("docs/protocol.md lacks %s", row)
		}
	}
	if !reflect.DeepEqual(declared, golden) {
		t.Errorf("declared %v, golden %v", declared, golden)
	}
}

func ExampleNewError() {
	const shop = 5
	errNoGold := wire.NewError(shop, wire.Logic, 1, "shop.no_gold")

	err := errNoGold.With("missing", 30)
	fmt.Println(err, errors.Is(err, errNoGold))
	// Output: shop.no_gold (0x05020001) missing="30" true
}
