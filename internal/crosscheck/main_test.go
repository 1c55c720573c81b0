package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestCodeThatFitsOneMachineOnlyIsFound(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"go.mod":     "module game\ngo 1.26\n",
		"a.go":       "package game\nfunc Big() int { return 1<<40 + poll() }\n",
		"a_linux.go": "package game\nfunc poll() int { return 0 }\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for target, fits := range map[string]bool{"linux/amd64": true, "linux/386": false, "windows/amd64": false} {
		if count, faults, err := check(dir, target); err != nil || count != 1 || (len(faults) == 0) != fits {
			t.Errorf("%s: %d packages with the faults %q and the error %v", target, count, faults, err)
		}
	}
}
