package vet

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Each line of the module in testdata/game that must be reported ends in
// "// want RULE". Every other line must pass.
func TestEachRuleReportsItsLinesAndNoOthers(t *testing.T) {
	root, err := filepath.Abs("testdata/game")
	if err != nil {
		t.Fatal(err)
	}
	findings, err := Check(t.Context(), Config{Dir: root, Patterns: []string{"."}})
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]bool{}
	for _, name := range []string{"game.go", "globals.go", "indirect.go", "numbers.go", "damage/damage.go", "../library/library.go"} {
		path := filepath.Join(root, name)
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for i, line := range strings.Split(string(text), "\n") {
			if _, rule, ok := strings.Cut(line, "// want "); ok {
				want[fmt.Sprintf("%s:%d %s", path, i+1, strings.Fields(rule)[0])] = true
			}
		}
	}
	for _, f := range findings {
		key := fmt.Sprintf("%s:%d %s", f.Position.Filename, f.Position.Line, f.Rule)
		if !want[key] {
			t.Errorf("unexpected: %s: %s", key, f.Message)
		}
		delete(want, key)
		chain := []string{"game", "game/damage", "example.com/library"}
		if filepath.Base(f.Position.Filename) == "library.go" && !slices.Equal(f.Imports, chain) {
			t.Errorf("the library was reached through %q", f.Imports)
		}
	}
	for key := range want {
		t.Errorf("missed: %s", key)
	}
}

func TestWhatCannotBeCheckedIsAnError(t *testing.T) {
	for pattern, want := range map[string]string{
		"./broken":      "broken.go:3",
		"./absent":      "absent",
		"game/none/...": "matches no packages",
	} {
		_, err := Check(t.Context(), Config{Dir: "testdata/game", Patterns: []string{"./vouched", pattern}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", pattern, err, want)
		}
	}
}
