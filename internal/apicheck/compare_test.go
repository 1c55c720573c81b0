package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/internal/baseline"
)

// A change replaces from with to in source. Said is part of its report.
type change struct{ source, from, to, said string }

const inner = "package inner; type Point struct{ X, Y int }; func (Point) Len() int { return 0 }; func Helper() {}"

var breaking = []change{
	{"func F() {}", "F", "G", "F: removed"},
	{"func F(int) {}", "int", "int, ...string", "F: changed"},
	{"func F(chan<- func()) {}", "chan<-", "<-chan", "F: changed"},
	{`import "time"; var V time.Duration`, `import "time"; var V time.Duration`, "var V int64", "V: changed"},
	{"const C = 1", "1", "2", "C: value changed"},
	{"const C = 1.0 / 3", "3", "4", "C: value changed"},
	{"const C = 'a'", "'a'", "97", "C: changed"},
	{"type N int32", "32", "64", "N: changed from [int32] to [int64]"},
	{"type S struct{ A, B int }", ", B", "", "S.B: removed"},
	{"type S struct{ A int `json:\"a\"` }", `"a"`, `"b"`, "S.A: changed"},
	{"type S struct{ a int }", "int", "[]int", "S: old is comparable"},
	{"type S struct{}; func (S) M() {}", "(S)", "(*S)", "S.M: removed"},
	{"type S struct{ base }; type base struct{}; func (*base) M() {}", "M", "m", "M, method set of *S: removed"},
	{"func F() *hidden { return nil }; type hidden struct{ A int }", "A", "B", "hidden.A: removed"},
	{"type I interface{ A() }", "A()", "A(); B()", "I.B: added"},
	{"type I interface{ A() }", "A()", "A(); b()", "added unexported method"},
	{"type I interface{ seal(int) }; type S int; func (S) seal(int) {}", ") seal", ") other", "S: no longer implements"},
	{"func F[T any](T) {}", "any", "comparable", "F: changed"},
	{"func F[T any](T) {}", "any", "~int", "F: changed"},
	{"type Number interface{ ~int | ~uint }", " | ~uint", "", "Number: changed"},
	{"type Box[T any] struct{}; func (Box[U]) Get(U) {}", "Get(U)", "Get(*U)", "Get: changed"},
	{`import "iter"; func All() iter.Seq[int] { return nil }`, "[int]", "[string]", "All: changed from [iter.Seq[int]]"},
	{"type Set[T comparable] = map[T]bool", "bool", "int", "Set: changed"},
}

var adding = []change{
	{"func F() {}", "{}", "{}; func G() {}", "G: added"},
	{"type S struct{ A int }", "A", "A, B", "S.B: added"},
	{"type S[T any] struct{}", "{}", "{}; func (*S[_]) M() {}", "M: added"},
	{"type I interface{ seal() }", "seal()", "seal(); A()", "I.A: added"},
	{`const Version = "1"`, "1", "2", "Version: value changed"},
}

var unnoticed = []change{
	{"func F(a int) {}", "a int", "b int", ""},
	{"func F[A any](A) {}", "[A any](A)", "[B any](B)", ""},
	{"type S struct{ a []int }", "a []int", "b map[int]int; c int", ""},
	{"type S int", "int", "int; func (S) m() {}; func f() {}", ""},
}

type module struct {
	*testing.T
	root string
}

func newModule(t *testing.T) module {
	t.Parallel()
	m := module{t, t.TempDir()}
	m.write("go.mod", "module example.test/game\ngo 1.26\n")
	m.write("game.go", `package game; import "example.test/game/internal/inner"; type Point = inner.Point`)
	m.write("internal/inner/inner.go", inner)
	return m
}

func (m module) write(name, text string) {
	name = filepath.Join(m.root, name)
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		m.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		m.Fatal(err)
	}
}

func (m module) passes(modes ...baseline.Mode) {
	m.Helper()
	for _, mode := range modes {
		if err := holdGo(mode, m.root); err != nil {
			m.Fatalf("in the mode %q: %v", mode, err)
		}
	}
}

func (m module) fails(mode baseline.Mode, saying ...string) string {
	m.Helper()
	err := holdGo(mode, m.root)
	if err == nil {
		m.Fatalf("it passed in the mode %q", mode)
	}
	for _, want := range saying {
		if !strings.Contains(err.Error(), want) {
			m.Errorf("%q is not in: %v", want, err)
		}
	}
	return err.Error()
}

// apply records a package for each change, and then makes the changes.
func (m module) apply(changes []change) {
	m.Helper()
	for i, c := range changes {
		m.write(fmt.Sprintf("p%d/p.go", i), "package p; "+c.source)
	}
	m.passes(baseline.Record, baseline.Check)
	for i, c := range changes {
		m.write(fmt.Sprintf("p%d/p.go", i), "package p; "+strings.Replace(c.source, c.from, c.to, 1))
	}
}

func (m module) names(report string, changes []change) {
	m.Helper()
next:
	for i, c := range changes {
		for line := range strings.Lines(report) {
			if strings.Contains(line, fmt.Sprintf("/p%d: ", i)) && strings.Contains(line, c.said) {
				continue next
			}
		}
		m.Errorf("%+v is not named in: %s", c, report)
	}
}

func TestEachKindOfBreakIsNamedAndOnlyRecordedWhenAccepted(t *testing.T) {
	m := newModule(t)
	m.write("gone/gone.go", "package gone")
	m.apply(breaking)
	m.write("gone/gone.go", "package main; func main() {}")
	m.write("internal/inner/inner.go", strings.NewReplacer("X, Y", "X", "Len", "Size").Replace(inner))
	m.fails(baseline.Record, "this breaks")
	m.names(m.fails(baseline.Check, "this breaks", "gone: package removed", "inner: Point.Y: removed", "inner: Point.Len: removed"), breaking)
	m.passes(baseline.Accept, baseline.Check)
}

func TestAdditionsPassOnceTheyAreRecorded(t *testing.T) {
	m := newModule(t)
	m.apply(adding)
	m.write("fresh/fresh.go", "package fresh")
	m.write("internal/inner/inner.go", strings.Replace(inner, "X, Y", "X, Y, Z", 1))
	m.names(m.fails(baseline.Check, "make lock", "fresh: package added", "inner: Point.Z: added"), adding)
	m.passes(baseline.Record, baseline.Check)
}

func TestWhatAGameCannotNoticeNeedsNoNewRecord(t *testing.T) {
	m := newModule(t)
	m.apply(unnoticed)
	m.write("internal/inner/inner.go", strings.Replace(inner, "Helper", "Other", 1))
	m.write("examples/chat/chat.go", "package chat; func F() {}")
	m.write("sdk/test/rig.go", "package rig; func F() {}")
	m.write("game_wasip1.go", "package game; func serve() {}")
	m.passes(baseline.Check)
}

func TestAnExportForAnotherMachineIsRefused(t *testing.T) {
	m := newModule(t)
	m.write("game_wasip1.go", "package game; func Serve() {}")
	m.write("guest/guest_wasip1.go", "package guest")
	m.fails(baseline.Accept, "game_wasip1.go exports a name on some machines only", "build constraints exclude all Go files")
}
