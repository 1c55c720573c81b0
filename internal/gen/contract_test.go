package gen

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestMistakesInAContractAreReportedWithTheirPosition(t *testing.T) {
	// The mistake is on line 3.
	field := func(text string) string { return "message A {\n" + text + "; }" }
	message := func(id, option string) string {
		return "message A { option (evenstep.id) = 0x010001" + id + ";\noption (evenstep." + option + "; }"
	}
	const request = "message R { option (evenstep.id) = 0x01000101; } option (evenstep.version) = 2;"
	table := func(values string) string {
		return "enum E { option (evenstep.errors) = {module: 5}; E_UNKNOWN = 0;\n" + values + "; }"
	}
	const entry = ` [(evenstep.error) = {type: LOGIC, key: "k"}]`
	for _, test := range [][2]string{
		{"\noption (evenstep.version) = 0;", "versions count from 1"},
		{"\noption (evenstep.room_budget) = {bytes_per_second: 1};", "needs members above 0"},
		{message("03", "since) = 2"), "since version 2, but the schema's version is 0"},
		{message("03", `until) = "2027-02-30"`), "is not a date"},
		{message("04", "direction) = TO_SERVER"), "cannot have that direction"},
		{message("03", "idempotent) = true"), "is not a request"},
		{message("03", "budget) = {per_sender: true}"), "limits nothing"},
		{message("02", "budget) = {max_bytes: 1}") + request, "is never broadcast"},
		{message("02", "since) = 2") + request, "is newer than its request"},
		{message("02", `until) = "2027-02-01"`) + request, "put until on R"},
		{field("string s = 1 [(evenstep.max) = 1]"), "max, which is for numbers"},
		{field("int32 s = 1 [(evenstep.max_len) = 1]"), "for strings and bytes"},
		{field("bytes s = 1 [(evenstep.max_chars) = 1]"), "for strings;"},
		{field("string s = 1 [(evenstep.max_count) = 1]"), "for lists and maps"},
		{field("map<int32, string> s = 1 [(evenstep.max_key_len) = 1]"), "maps with string keys"},
		{field("int32 s = 1 [(evenstep.non_finite) = true]"), "for floats"},
		{field("uint32 s = 1 [(evenstep.min) = -1]"), "make it 0 to 4294967295"},
		{field("int64 s = 1 [(evenstep.max) = 9007199254740993]"), "to 9007199254740991"},
		{field("float s = 1 [(evenstep.max) = nan]"), "a max of NaN"},
		{field("int32 s = 1 [(evenstep.max) = 1.5]"), "a whole number"},
		{field("string s = 1 [(evenstep.min_len) = 2, (evenstep.max_len) = 1]"), "min_len of 2 above its max_len of 1"},
		{"message A { option (evenstep.id) = 0x01000103;\nfloat wire_check = 1; }", "would clash"},
		{"enum E {\noption (evenstep.errors) = {module: 240}; Z = 0; }", "make the module 1 to 239"},
		{"enum E { Z = 0;\nA = 1" + entry + "; }", "is no error table"},
		{table("A = 1"), "add [(evenstep.error)"},
		{table(`A = 1 [(evenstep.error) = {key: "k"}]`), "has no type"},
		{table(`A = 1 [(evenstep.error) = {type: LOGIC, key: "No gold!"}]`), "has the text key"},
		{table("A = 65536" + entry), "make it 1 to 65535"},
		{table("A = 1" + entry + `; B = 2 [(evenstep.error) = {type: LOGIC, number: 1, key: "b"}]`), "B has the code 0x05020001, as has A"},
		{table("A = 1" + entry + "; ERR_A = 2" + entry), "ErrA, as does"},
	} {
		_, err := Plan(t.Context(), Config{Dir: tree{"a.proto": preamble + test[0]}.write(t, t.TempDir())})
		wantError(t, err, "a.proto:3:", test[1])
	}
	version := func(n string) string { return preamble + "option (evenstep.version) = " + n + ";" }
	_, err := Plan(t.Context(), Config{Dir: tree{"a.proto": version("1"), "b.proto": version("2")}.write(t, t.TempDir())})
	wantError(t, err, "b.proto:2:1: the version is 2 here and 1 at")
}

func TestCommentsStayTextInTheReference(t *testing.T) {
	dir := tree{"a.proto": preamble + `// 1. 购买 <script>
// # *a*
message A {
  option (evenstep.id) = 0x01000103;
  int32 n = 1; // 数量 | [b](c)
}`}.write(t, t.TempDir())
	c := Config{Dir: dir, DocOut: filepath.Join(dir, "docs", "protocol.md")}
	generate(t, c)
	for _, want := range []string{"\n" + `1\. 购买 \<script\> \# \*a\*` + "\n", `| 数量 \| \[b\](c) |`} {
		if page := readFile(t, c.DocOut); !strings.Contains(page, want) {
			t.Errorf("no %q in:\n%s", want, page)
		}
	}
	tree{"docs/protocol.md": "# Mine"}.write(t, dir)
	_, err := Plan(t.Context(), c)
	wantError(t, err, "would overwrite it")
}

func TestTheCommittedReferenceIsCurrent(t *testing.T) {
	if err := plan(t, Config{Dir: "../contractpb", DocOut: "../contractpb/reference.md"}).Check(); err != nil {
		t.Error(err)
	}
}

func TestASchemaWithoutOurOptionsNeedsNothingOfOurs(t *testing.T) {
	dir := tree{"a.proto": `syntax = "proto2"; message A { optional float x = 1; }`}.write(t, t.TempDir())
	generate(t, Config{Dir: dir})
	if files := readTree(t, dir); len(files) != 2 || strings.Contains(files["a.pb.go"], string(wirePackage)) {
		t.Errorf("got %v", files)
	}
}

func TestChecksWorkInEverySyntaxAndAcrossPackages(t *testing.T) {
	const options = `import "evenstep/options.proto";`
	module := newModule(t, `package main

import (
	"fmt"

	"google.golang.org/protobuf/encoding/prototext"

	"github.com/evenstep/evenstep/game/pb"
)

func main() {
	for _, text := range []string{"", "n: 0", "o {n: 0}", "o {Shape {x: nan}}", "o {s: ''}", "hidden {n: 0}", "hidden {}"} {
		var m pb.New
		fmt.Println(prototext.Unmarshal([]byte(text), &m), m.WireCheck())
	}
}`)
	generate(t, Config{Dir: tree{
		"old/old.proto": `syntax = "proto2"; package old;` + options + `message Old {
			optional int64 n = 1 [default = -1, (evenstep.min) = 1, (evenstep.max) = 9007199254740991];
			optional group Shape = 2 { optional double x = 3 [(evenstep.max) = 1e300]; }
			oneof o { string s = 4 [(evenstep.min_len) = 1, (evenstep.max_len) = 4294967295]; }
		}`,
		"new.proto": `edition = "2023"; import "old/old.proto"; import "google/protobuf/go_features.proto";` + options + `
		message Hidden { option features.(pb.go).api_level = API_OPAQUE; int32 n = 1 [(evenstep.min) = 1]; }
		message New { option (evenstep.id) = 0x01000103; int32 n = 1 [(evenstep.min) = 1]; old.Old o = 2; Hidden hidden = 3; }`,
	}.write(t, filepath.Join(module, "pb"))})
	const want = `<nil>
field="n" limit="1" rule="min"
field="o.n" limit="1" rule="min"
field="o.shape.x" rule="finite"
field="o.s" limit="1" rule="min_len"
field="hidden.n" limit="1" rule="min"
<nil>
`
	got := strings.NewReplacer("<nil> ", "", "evenstep.invalid_field (0x0001000D) ", "").Replace(run(t, module, "go", "run", "."))
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
