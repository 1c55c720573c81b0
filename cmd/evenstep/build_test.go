package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The SDK's tests run a whole build; see sdk/ts/test/sim.test.ts.
func TestBuildRefusesBadArgumentsAndOverwritesNoOnesWork(t *testing.T) {
	own := filepath.Join(t.TempDir(), "main.ts")
	if err := os.WriteFile(own, []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	for want, args := range map[string][]string{
		"takes the package":             {"build"},
		`no target "flash"`:             {"build", ".", "--target", "flash"},
		"cannot be imported":            {"build", "."},
		"needs --target c":              {"build", ".", "--static"},
		`no platform "amiga"`:           {"build", ".", "--target", "c", "--platform", "amiga"},
		"--c-out and --cs-out name the": {"build", ".", "--c-out", "x", "--cs-out", "./x"},
		"--output and --c-out name":     {"build", ".", "--target", "c", "--cc", os.Args[0], "--c-out", "lib/evenstep.h"},
		"not a file that this c":        {"build", "../../internal/zoo", "--ts-out", own},
	} {
		if status, _, stderr := runCommand(t, args...); status != 1 || !strings.Contains(stderr, want) {
			t.Errorf("%v: status %d, %s", args, status, stderr)
		}
	}
	if got := fileName("../a b/斗"); got != "___a_b_斗" {
		t.Errorf("a game's name became the file %s", got)
	}
}
