package gen

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestMistakesAreReportedWithTheirPosition(t *testing.T) {
	// Each option is on its own line, from line 3.
	message := func(options ...string) string {
		text := preamble + "message A {\n"
		for _, option := range options {
			text += "  option (evenstep." + option + ";\n"
		}
		return text + "}\n"
	}
	one := func(text string) tree { return tree{"a.proto": text} }
	const notify = "id) = 0x01000103"
	keyed := func(class, key, fields string) tree {
		text := message(notify, "class) = "+class, `key) = "`+key+`"`)
		return one(strings.TrimSuffix(text, "}\n") + "  " + fields + "\n}")
	}
	for _, test := range []struct {
		name  string
		files tree
		want  string
	}{
		{"duplicate id", tree{"a.proto": message(notify), "b.proto": preamble + "message B { option (evenstep.id) = 0x01000103; }"},
			"pb/b.proto:2:13: B has the id 0x01000103, as has A at pb/a.proto:3:3"},
		{"kind 0", one(message("id) = 0x01000100")), "a.proto:3:3: A has the id 0x01000100, whose kind is 0"},
		{"kind 5", one(message("id) = 0x01000105")), "a.proto:3:3: A has the id 0x01000105, whose kind is 5"},
		{"id 0", one(message("id) = 0")), "a.proto:3:3: A has the id 0x00000000"},
		{"module 0", one(message("id) = 0x00000103")), "a.proto:3:3: A has the id 0x00000103, whose module 0 belongs"},
		{"module 240", one(message("id) = 0xF0000103")), "a.proto:3:3: A has the id 0xF0000103, whose module 240 belongs"},
		{"lone request", one(message("id) = 0x01000101")), "a.proto:3:3: the request A has no response; add a message with the id 0x01000102"},
		{"lone response", one(message("id) = 0x01000102")), "a.proto:3:3: the response A has no request; add a message with the id 0x01000101"},
		{"class without id", one(message("class) = CONTROL")), "a.proto:3:3: A has a class but no id"},
		{"rate without id", one(message("rate).per_second = 1")), "a.proto:3:3: A has a rate but no id"},
		{"codec without id", one(message("codec) = JSON")), "a.proto:3:3: A has a codec but no id"},
		{"zero rate", one(message(notify, "rate) = {burst: 3}")), "a.proto:4:3: A has a rate of 0"},
		{"negative rate", one(message(notify, "rate) = {per_second: -1}")), "a.proto:4:3: A has a rate of -1"},
		{"infinite rate", one(message(notify, "rate) = {per_second: inf}")), "a.proto:4:3: A has a rate of +Inf"},
		{"NaN rate", one(message(notify, "rate) = {per_second: nan}")), "a.proto:4:3: A has a rate of NaN"},
		{"sealed without id", one(message("sealed) = true")), "a.proto:3:3: A has a sealed option but no id"},
		{"realtime request", one(message("id) = 0x01000101", "class) = REALTIME")), "a.proto:4:3: A has the class REALTIME, but requests"},
		{"notice response", one(message("id) = 0x01000102", "class) = NOTICE")), "a.proto:4:3: A has the class NOTICE, but requests"},
		{"soft view", one(message("id) = 0x01000104", "class) = SOFT")), "a.proto:4:3: A has the class SOFT, but requests"},
		{"key on control", keyed("CONTROL", "k", "int32 k = 1;"), "a.proto:5:3: A has a key, but a CONTROL message"},
		{"no key on notice", keyed("NOTICE", "none", ""), "a.proto:5:3: A has a key, but a NOTICE message"},
		{"no key on soft", keyed("SOFT", "none", ""), `a.proto:5:3: A has the key "none", but SOFT resends`},
		{"field named none", keyed("REALTIME", "none", "int32 none = 1;"), `a.proto:5:3: A has the key "none", which means no key`},
		{"key without a field", keyed("SOFT", "unitId", "int32 unit_id = 1;"), `a.proto:5:3: A has the key "unitId", but no such field`},
		{"empty key", keyed("SOFT", "", ""), `a.proto:5:3: A has the key "", but no such field`},
		{"repeated key", keyed("SOFT", "k", "repeated int32 k = 1;"), `a.proto:5:3: A has the key "k", which holds many`},
		{"map key", keyed("SOFT", "k", "map<int32, int32> k = 1;"), `a.proto:5:3: A has the key "k", which holds many`},
		{"string key", keyed("SOFT", "k", "string k = 1;"), `a.proto:5:3: A has the key "k", whose type is string`},
		{"float key", keyed("SOFT", "k", "float k = 1;"), `a.proto:5:3: A has the key "k", whose type is float`},
		{"key in a oneof", keyed("SOFT", "k", "oneof o { int32 k = 1; }"), `a.proto:5:3: A has the key "k", which is in the oneof o`},
		{"field named as the key's method", keyed("SOFT", "wire_key", "int32 wire_key = 1;"), "a.proto:6:3: wire_key would clash"},
		{"sealed and compressed", one(message(notify, "sealed) = true", "compression) = FROM_64_BYTES")), "a.proto:5:3: A is sealed, and a sealed body is never compressed"},
		{"sealed bulk", one(message(notify, "class) = BULK", "sealed) = true")), "a.proto:5:3: A is BULK, so only the description"},
		{"JSON view", one(message("id) = 0x01000104", "codec) = JSON")), "a.proto:4:3: A is a view"},
		{"two codecs in a call", one(message("id) = 0x01000101", "codec) = JSON") + "message B { option (evenstep.id) = 0x01000102; }"),
			"a.proto:6:13: A and B have different codecs"},
		{"response in another folder", tree{"a.proto": message("id) = 0x01000101"), "sub/b.proto": preamble + "message B { option (evenstep.id) = 0x01000102; }"},
			"sub/b.proto:2:13: B is in another folder"},
		{"field named as a method", one(preamble + "message A { option (evenstep.id) = 0x01000103;\n  int32 wire_type = 1; }"),
			"a.proto:3:3: wire_type would clash"},
		{"one Go name twice", tree{"a.proto": preamble + "package a;\nmessage M {}", "b.proto": preamble + "package b;\nmessage M {}"},
			"b.proto:3:1: b.M becomes the Go type M, as does a.M"},
		{"an option's type in a field", one(preamble + "message A {\n  map<string, evenstep.Class> c = 1; }"), "a.proto:3:3: evenstep.Class is only for options"},
		{"our package", one(preamble + "package evenstep;"), "a.proto:2:1: the package evenstep belongs"},
		{"our folder", tree{"evenstep/room.proto": preamble}, "evenstep/room.proto:1:1: the folder evenstep/ belongs"},
		{"syntax", one(preamble + "message A { int32 n = 1 }"), "a.proto:2:25: syntax error"},
		{"full-width semicolon", one(preamble + "message A { int32 n = 1；}"), "a.proto:2:24: invalid character; outside comments"},
		{"options not imported", one("syntax = \"proto3\";\nmessage A { option (evenstep.id) = 1; }"), `a.proto:2:20: message A: unknown extension evenstep.id; import "evenstep/options.proto"`},
		{"missing import", one(preamble + `import "b.proto";`), `a.proto:2:8: cannot import "b.proto"; put that file under pb`},
		{"import from another root", tree{"a.proto": preamble + `import "pb/b.proto";`, "b.proto": preamble}, `a.proto:2:8: cannot import "pb/b.proto"; imports are relative to pb, so write "b.proto"`},
		{"import cycle", tree{"a.proto": preamble + `import "b.proto";`, "b.proto": preamble + `import "a.proto";`}, ".proto:2:8: cycle found in imports"},
		{"legacy encoding in a string", one(preamble + "option java_package = \"//\xC9\xCC\";"), "a.proto:2:26: this is not UTF-8"},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			_, err := Plan(t.Context(), Config{Dir: test.files.write(t, "pb")})
			wantError(t, err, test.want)
		})
	}
}

func TestOneRunReportsEveryMistakeInOrder(t *testing.T) {
	t.Chdir(tree{"a.proto": preamble + `message A { option (evenstep.id) = 0x01000101; }
message B { option (evenstep.class) = SOFT; }`}.write(t, t.TempDir()))
	_, err := Plan(t.Context(), Config{Dir: "."})
	wantError(t, err, "2 problems\na.proto:2:13: the request", "\na.proto:3:13: B has a class")
}

func TestAFolderWithoutSchemasIsRefused(t *testing.T) {
	dir := tree{"notes.txt": "", "node_modules/x/a.proto": preamble, "._a.proto": "\x00"}.write(t, t.TempDir())
	for name, want := range map[string]string{".": "no .proto files", "notes.txt": "is a file", "absent": "does not exist"} {
		_, err := Plan(t.Context(), Config{Dir: filepath.Join(dir, name)})
		wantError(t, err, want)
	}
}
