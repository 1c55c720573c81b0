package gen

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A tree maps slash-separated file names to contents.
type tree map[string]string

// preamble takes up line 1 of a test's schema.
const preamble = `syntax = "proto3"; import "evenstep/options.proto";` + "\n"

func (files tree) write(t *testing.T, dir string) string {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func readTree(t *testing.T, dir string) tree {
	t.Helper()
	files := tree{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			files[name], err = readText(filepath.Join(dir, name))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := readText(path)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func absolute(t *testing.T, path string) string {
	t.Helper()
	path, err := filepath.Abs(path)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func plan(t *testing.T, c Config) Changes {
	t.Helper()
	changes, err := Plan(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	return changes
}

func generate(t *testing.T, c Config) {
	t.Helper()
	if err := plan(t, c).Apply(); err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GOWORK=off")
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(filepath.ToSlash(err.Error()), part) {
			t.Fatalf("got error: %v\nwant one with: %s", err, part)
		}
	}
}

func TestCommittedSystemCodeIsCurrent(t *testing.T) {
	c := Config{Dir: "../../proto", GoOut: "../syspb", WireOut: "../../wire", CSOut: "../../sdk/csharp/Evenstep/Runtime/Gen", System: true}
	check := func(t *testing.T) {
		if plan(t, c).Check() != nil {
			t.Error("out of date; run `go generate ./internal/syspb`")
		}
	}
	t.Run("Go", check)
	t.Run("TypeScript", func(t *testing.T) {
		needESPlugin(t)
		c.TSOut = "../../sdk/ts/src/gen"
		check(t)
	})
}
