package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func writeSchemaFile(t *testing.T, name, body string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(`syntax = "proto3"; `+body), 0o666); err != nil {
		t.Fatal(err)
	}
}

func TestGenCheckFailsUntilGenHasRun(t *testing.T) {
	t.Chdir(t.TempDir())
	expect := func(wantStatus int, want string, args ...string) {
		t.Helper()
		status, stdout, stderr := runCommand(t, args...)
		if status != wantStatus || !strings.Contains(stdout+stderr, want) {
			t.Fatalf("%v: status %d, output %q; want %d and %q", args, status, stdout+stderr, wantStatus, want)
		}
	}
	writeSchemaFile(t, "a.proto", "message A {}")
	expect(1, "a.pb.go is missing", "gen", ".", "--check")
	expect(0, "wrote a.pb.go", "gen", ".")
	expect(0, "", "gen", ".", "--check")

	writeSchemaFile(t, "a.proto", "message B {}")
	expect(1, "a.pb.go differs", "gen", ".", "--check")
	expect(0, "wrote a.pb.go", "gen", ".")
	expect(0, "wrote "+filepath.Join("pb", "a.pb.go"), "gen", ".", "--go-out", "pb")
}

func TestGenWritesNoGoWhenTypeScriptFails(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("PATH", "")
	writeSchemaFile(t, "a.proto", "message A {}")
	status, _, stderr := runCommand(t, "gen", ".", "--ts-out", "web")
	if files, _ := filepath.Glob("*"); status != 1 || !strings.Contains(stderr, "protoc-gen-es") || len(files) != 1 {
		t.Errorf("status %d, stderr %q, files %v", status, stderr, files)
	}
}
