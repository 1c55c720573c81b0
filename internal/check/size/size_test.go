package size

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/evenstep/evenstep/internal/gen"
)

func compile(t *testing.T, body string) *gen.Message {
	t.Helper()
	dir := t.TempDir()
	body = strings.NewReplacer("[@", "[(evenstep.", ", @", ", (evenstep.", ":=", ") =").Replace(body)
	text := `edition = "2023"; import "evenstep/options.proto"; enum E { Z = 0; A_VALUE_WITH_A_NAME_LONGER_THAN_A_NUMBER = 300; }
		message P { float x = 1; } message M { option (evenstep.id) = 0x01000103; ` + body + " }"
	if err := os.WriteFile(filepath.Join(dir, "a.proto"), []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	s, err := gen.Compile(t.Context(), dir, false)
	if err != nil {
		t.Fatal(err)
	}
	return s.Messages[0]
}

func TestTheWorstSizeIsThatOfTheLargestValidMessage(t *testing.T) {
	for _, c := range [][2]string{
		{"bool a = 1; double b = 16; fixed32 c = 2048;", "a: true b: -1.2345678901234567e-6 c: 1"},
		{"int32 a = 1; uint32 b = 2; sint32 c = 3; uint64 d = 4; sint64 e = 5;", "a: -1 b: 4294967295 c: -2147483648 d: 18446744073709551615 e: -9223372036854775808"},
		{"int32 a = 1 [@min:= 0]; int64 b = 2 [@min:= 0]; int32 c = 3 [@max:= 5];", "a: 2147483647 b: 9223372036854775807 c: -1"},
		{"uint32 a = 1 [@max:= 127]; uint64 b = 2 [@max:= 128]; sint32 c = 3 [@min:= -64, @max:= 63]; sint32 d = 4 [@min:= -65, @max:= 0];", "a: 127 b: 128 c: -64 d: -65"},
		{"E a = 1;", "a: 300"},
		{"string a = 1 [@max_len:= 128]; bytes b = 2 [@max_len:= 4];", `a: "` + strings.Repeat(`\001`, 128) + `" b: "abcd"`},
		{"string a = 1 [@max_chars:= 2];", `a: "😀😀"`},
		{"repeated float a = 1 [@max_count:= 32];", strings.Repeat("a: 1 ", 32)},
		{"repeated float a = 1 [@max_count:= 2, features.repeated_field_encoding = EXPANDED];", "a: 1 a: 2"},
		{"repeated P a = 1 [@max_count:= 2]; P b = 2 [features.message_encoding = DELIMITED];", "a {x: 1} a {x: 1} b {x: 1}"},
		{"map<string, P> a = 1 [@max_count:= 2, @max_key_len:= 1];", `a {key: "\001" value {x: 1}} a {key: "\002" value {x: 1}}`},
		{"map<int32, uint32> a = 1 [@max_count:= 1, @max:= 9];", "a {key: -1 value: 9}"},
		{"oneof o { bool a = 1; double b = 2; float c = 3; } bool d = 4;", "b: 1 d: true"},
	} {
		m := compile(t, c[0])
		largest := dynamicpb.NewMessage(m.Desc)
		if err := prototext.Unmarshal([]byte(c[1]), largest); err != nil {
			t.Fatal(err)
		}
		if got, want := Worst(m), proto.Size(largest); got != (Size{Bytes: float64(want)}) {
			t.Errorf("%s: got %v, want %d", c[0], got, want)
		}
		m.JSON = true
		if text, err := protojson.Marshal(largest); err != nil || Worst(m).Bytes < float64(len(text)) {
			t.Errorf("%s: got %v for %s, %v", c[0], Worst(m), text, err)
		}
	}
}

func TestAnUnboundedMessageNamesTheCause(t *testing.T) {
	for body, want := range map[string]string{
		"bool a = 1; string b = 2;":                   "M.b has no max_len",
		"oneof o { bytes a = 1; bytes b = 2; }":       "M.a has no max_len",
		"repeated bool a = 1;":                        "M.a has no max_count",
		"map<string, bool> a = 1 [@max_count:= 1];":   "M.a has no max_key_len",
		"map<bool, string> a = 1 [@max_count:= 1];":   "M.a has no max_len",
		"repeated M a = 1 [@max_count:= 4294967295];": "M contains itself",
		"extensions 5;":                               "M takes extensions",
	} {
		if got := Worst(compile(t, body)); got.Unbounded != want || Figure(got.Bytes) != "unbounded" {
			t.Errorf("%s: got %v, want %q", body, got, want)
		}
	}
}
