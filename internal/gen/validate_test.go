package gen

import (
	"path/filepath"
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
