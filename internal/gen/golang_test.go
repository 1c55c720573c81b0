package gen

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// newModule returns the folder of a program that uses this checkout.
func newModule(t *testing.T, main string) string {
	t.Helper()
	const ours = "github.com/evenstep/evenstep"
	// A module path below ours may import the system's messages.
	goMod := strings.Replace(readFile(t, "../../go.mod"), ours, ours+"/game", 1) +
		"require " + ours + " v0.0.0\nreplace " + ours + " => " + strconv.Quote(absolute(t, "../..")) + "\n"
	return tree{
		"go.mod":  goMod,
		"go.sum":  readFile(t, "../../go.sum"),
		"main.go": main,
	}.write(t, t.TempDir())
}

func TestGeneratedGoCompilesAndRuns(t *testing.T) {
	module := newModule(t, readFile(t, "testdata/main.go"))
	generate(t, Config{Dir: readTree(t, "testdata/game").write(t, filepath.Join(module, "pb"))})

	const want = `0x05000101 ShopBuyReq 0 {0.5 3} protobuf true
0x05000102 ShopBuyRsp 0 {0 0} protobuf true
0x04000103 ChatSay 1 {0 0} json true
0x02000104 Hand 0 {0 0} protobuf true
0x07000101 Mail.ReadReq 0 {0 0} protobuf true
0x07000102 MailReadRsp 0 {0 0} protobuf true
0xEF000103 Object 2 {0 0} protobuf true
Move class 1 key ffffffffffffffff keyless false compression 2 sealed false
Score class 2 key 8000000000000000 keyless false compression 1 sealed false
Score class 2 key 0 keyless false compression 1 sealed false
Ready class 2 key 1 keyless false compression 0 sealed false
Ready class 2 key 0 keyless false compression 0 sealed false
Flag class 2 key fffffffffffffffe keyless false compression 0 sealed false
Emote class 1 key - keyless true compression 0 sealed true
Badge class 3 key - keyless false compression 0 sealed false
Asset class 4 key - keyless false compression 0 sealed false
MailReadRsp class 0 key - keyless false compression 0 sealed true
<nil> <nil> 剑 1
0 2 items
google/protobuf/timestamp.proto false
items/item.proto true
`
	if got := run(t, module, "go", "run", "."); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestGoPackageIsDerived(t *testing.T) {
	const (
		plain    = `syntax = "proto3"; message A {}`
		importer = `syntax = "proto3"; import "sub/a.proto"; message B { A a = 1; }`
	)
	declaring := func(goPackage string) string {
		return `syntax = "proto3"; option go_package = "` + goPackage + `";`
	}
	for _, test := range []struct {
		name, folder string
		files, want  tree // want holds a part of each file
	}{
		{"from the folder outside a module", "my-game",
			tree{"b.proto": importer, "sub/a.proto": plain},
			tree{"b.pb.go": `sub "my_game/sub"`, "sub/a.pb.go": "\npackage sub\n"}},
		{"from go.mod", "pb",
			tree{"../go.mod": "// A game.\r\nmodule game // short\r\n", "b.proto": importer, "sub/a.proto": plain},
			tree{"b.pb.go": `sub "game/pb/sub"`}},
		{"from go_package outside a module", "pb",
			tree{"b.proto": importer, "sub/a.proto": declaring("example.org/x") + "message A {}"},
			tree{"b.pb.go": `x "example.org/x"`, "sub/a.pb.go": "\npackage x\n"}},
		{"from a go_package that is only a name", "pb",
			tree{"a.proto": declaring("./;msg"), "b.proto": plain},
			tree{"a.pb.go": "\npackage msg\n", "b.pb.go": "\npackage msg\n"}},
		{"from the code beside it", "pb",
			tree{"a.proto": plain, "a_test.go": "package main_test", "b.go": "//go:build ignore\n\npackage tool", "main.go": "package main"},
			tree{"a.pb.go": "\npackage main\n"}},
		{"from a folder that is no identifier", "2048",
			tree{"a.proto": plain},
			tree{"a.pb.go": "\npackage pb2048\n"}},
		{"for each go_package in one folder", "pb",
			tree{"a.proto": declaring("example.org/x"), "b.proto": declaring("example.org/y")},
			tree{"x/a.pb.go": "\npackage x\n", "y/b.pb.go": "\npackage y\n"}},
		{"whatever the file is called", "pb",
			tree{"a (1), b=c.proto": plain},
			tree{"a (1), b=c.pb.go": "\npackage pb\n"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			dir := test.files.write(t, filepath.Join(t.TempDir(), test.folder))
			generate(t, Config{Dir: dir})
			for name, part := range test.want {
				if got := readFile(t, filepath.Join(dir, name)); !strings.Contains(got, part) {
					t.Errorf("%s lacks %q:\n%.500s", name, part, got)
				}
			}
		})
	}
}
