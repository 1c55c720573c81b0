package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCheckExitsNonZeroOnABreakingChangeAndNamesIt(t *testing.T) {
	t.Chdir(t.TempDir())
	for dir, body := range map[string]string{
		"old": "message A { int32 gold = 1; }", "safe": "message A { int32 gold = 1; bool b = 2; }",
		"broken": "message A {\nstring gold = 1; }", "typo": "message A {",
		"room": `import "evenstep/options.proto"; message A { option (evenstep.id) = 0x01000103; option (evenstep.budget) = {per_second: 2, per_sender: true}; float x = 1; }`,
	} {
		if err := os.Mkdir(dir, 0o777); err != nil {
			t.Fatal(err)
		}
		writeSchemaFile(t, filepath.Join(dir, "a.proto"), body)
	}
	for _, c := range []struct {
		args   string
		status int
		want   string
	}{
		{"safe --against old", 0, "compatible with old"},
		{"broken --against old", 1, "a.proto:2: breaking: A.gold (1) changed its type from int32 to string"},
		{"old", 0, "not compared"},
		{"old --frozen", 1, "missing or out of date"},
		{"old --write-lock", 0, "wrote"},
		{"broken --against old/evenstep.lock", 1, "1 breaking change"},
		{"room --members 30", 0, "total 1800 43200 each member 60 1440"},
		{"room --strict", 1, "1 warning under --strict"},
		{"old --against typo", 1, "cannot read the old schema"},
		{"typo --against old", 1, "a.proto:1:"},
		{"old --against nowhere", 1, `no folder or lock file "nowhere"`},
		{"old --against safe/a.proto", 1, "name the folder"},
		{"old --against=", 1, "--against is empty"},
		{"old --against safe --write-lock", 1, "leave out --against"},
		{"old --accept-breaking", 1, "add --write-lock"},
		{"old --members -1", 1, "-1 members"},
		{"", 1, "one folder"},
	} {
		status, stdout, stderr := runCommand(t, strings.Fields("check "+c.args)...)
		said := []string{stdout, stderr}[c.status]
		if status != c.status || !strings.Contains(strings.Join(strings.Fields(said), " "), c.want) {
			t.Errorf("check %s: status %d, output %q and %q; want %d and %q", c.args, status, stdout, stderr, c.status, c.want)
		}
	}
}
