package check

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/internal/check/contract"
)

func readLock(t *testing.T, dir string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, contract.LockName))
	must(t, err)
	return string(text)
}

func expect(t *testing.T, c Config, want ...string) {
	t.Helper()
	if r := run(t, c); !slices.Equal(rules(r), want) || (r.Failure != nil) != (len(want) > 0 && !c.AcceptBreaking) {
		t.Fatalf("%+v: got %v and %v, want %v", c, r.Failure, r.Findings, want)
	}
}

func TestABreakingChangeEntersTheLockOnlyOnRequest(t *testing.T) {
	dir := write(t, t.TempDir(), "message A { int32 a = 1; }")
	expect(t, Config{Dir: dir, WriteLock: true})
	before := readLock(t, dir)

	write(t, dir, "message A { string a = 1; }")
	expect(t, Config{Dir: dir}, "field-type")
	expect(t, Config{Dir: dir, WriteLock: true}, "field-type")
	if readLock(t, dir) != before {
		t.Fatal("a refused change rewrote the lock file")
	}
	expect(t, Config{Dir: dir, WriteLock: true, AcceptBreaking: true}, "field-type")
	expect(t, Config{Dir: dir, Frozen: true})
}

func TestFrozenWantsALockThatIsUpToDate(t *testing.T) {
	dir := write(t, t.TempDir(), "message A { int32 a = 1; }")
	stale := func() bool { return run(t, Config{Dir: dir, Frozen: true}).Failure != nil }
	if !stale() {
		t.Error("passed without a lock file")
	}
	expect(t, Config{Dir: dir, WriteLock: true})
	write(t, dir, "// Moved.\nfile b.proto\n\nmessage A {\nint32 a = 1; }")
	if stale() {
		t.Error("moving a message made the lock file stale")
	}
	write(t, dir, "message B {}")
	if expect(t, Config{Dir: dir}); !stale() {
		t.Error("passed with a message that the lock file lacks")
	}
}

func TestWhatWasRetiredLongAgoCannotComeBack(t *testing.T) {
	const (
		first = `message A { @id = 0x01000103; int32 a = 1; int32 b = 2; reserved 3; V v = 4; } message Old { @id = 0x01000203; @until = "2027-01-01"; }
			enum V { V0 = 0; V1 = 1; } enum E { @errors = {module: 5}; Z = 0; X = 1 [@error = {type: LOGIC, key: "x"}]; }`
		second = `message A { @id = 0x01000103; int32 a = 1; V v = 4; } enum V { V0 = 0; } enum E { @errors = {module: 5}; Z = 0; reserved 1; }`
		third  = `/* evenstep:was A */ message B { @id = 0x01000103; int32 a = 1; V v = 4; /*field*/ } enum V { V0 = 0; /*value*/ } enum E { @errors = {module: 5}; Z = 0; reserved 1; /*error*/ } /*id*/`
	)
	dir := write(t, t.TempDir(), first)
	expect(t, Config{Dir: dir, System: true, WriteLock: true})
	expect(t, Config{Dir: write(t, dir, second), System: true, WriteLock: true, AcceptBreaking: true}, "enum-value-removed", "field-removed", "reserved-removed")
	expect(t, Config{Dir: write(t, dir, third), System: true, WriteLock: true})
	expect(t, Config{Dir: dir, System: true, Frozen: true})

	for _, back := range [][3]string{
		{"/*field*/", "int32 c = 2;", "field-number-reused"},
		{"/*field*/", "int32 c = 3;", "field-number-reused"},
		{"/*value*/", "V2 = 1;", "enum-value-reused"},
		{"/*error*/", `Y = 2 [@error = {type: LOGIC, key: "y", number: 1}];`, "error-code-reused"},
		{"/*id*/", "message New { @id = 0x01000203; }", "id-reused"},
	} {
		cur := write(t, t.TempDir(), strings.Replace(third, back[0], back[1], 1))
		expect(t, Config{Dir: cur, System: true, Against: filepath.Join(dir, contract.LockName)}, back[2])
		expect(t, Config{Dir: cur, System: true, Against: dir}, back[2])
	}
}

func TestADamagedLockIsNeverReplaced(t *testing.T) {
	dir := write(t, t.TempDir(), "message A { int32 a = 1; }")
	expect(t, Config{Dir: dir, WriteLock: true})
	damaged := strings.TrimSuffix(readLock(t, dir), "end\n")
	must(t, os.WriteFile(filepath.Join(dir, contract.LockName), []byte(damaged), 0o666))
	_, err := Run(t.Context(), Config{Dir: dir, WriteLock: true, AcceptBreaking: true})
	if err == nil || !strings.Contains(err.Error(), "cut short") || readLock(t, dir) != damaged {
		t.Errorf("got %v", err)
	}
}

func TestJSONNamesGuardsMessagesOfAnyCodec(t *testing.T) {
	old, cur := write(t, t.TempDir(), "message A { int32 a = 1; }"), write(t, t.TempDir(), "message A {\n// evenstep:was a\nint32 b = 1; }")
	expect(t, Config{Dir: cur, Against: old, JSONNames: true}, "json-name")

	const call = "\nmessage %s { @id = 0x01000101; } message Rsp { @id = 0x01000102; }"
	old, cur = write(t, t.TempDir(), fmt.Sprintf(call, "A")), write(t, t.TempDir(), "// evenstep:was A"+fmt.Sprintf(call, "B"))
	expect(t, Config{Dir: cur, Against: old, System: true})
	expect(t, Config{Dir: cur, Against: old, System: true, JSONNames: true}, "json-name")
}
