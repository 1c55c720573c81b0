package main

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

func TestVetNamesFileLineAndRemedyInAnyModule(t *testing.T) {
	inFolderWith(t, map[string]string{"go.mod": "module game\n\ngo 1.26\n", "game.go": "package game\n\nvar Speed float32\n"})
	status, _, stderr := runCommand(t, "vet", "./...")
	if status != 1 || !strings.HasPrefix(stderr, "game.go:3:5: Speed (float32) is floating point") || !strings.Contains(stderr, "fixed.Num") {
		t.Errorf("status %d, stderr %q", status, stderr)
	}
}

func TestVetTakesAFolderAsBuildDoes(t *testing.T) {
	inFolderWith(t, map[string]string{"go.mod": "module game\n\ngo 1.26\n"})
	if err := os.CopyFS("duel", fstest.MapFS{"duel.go": {Data: []byte("package duel\n\nvar Speed float32\n")}}); err != nil {
		t.Fatal(err)
	}
	for _, pattern := range []string{"duel", "duel/...", "game/duel"} {
		if status, _, stderr := runCommand(t, "vet", pattern); status != 1 || !strings.Contains(stderr, "Speed (float32) is floating point") {
			t.Errorf("%s: status %d, stderr %q", pattern, status, stderr)
		}
	}
}

func TestTheSimulationKitPassesVet(t *testing.T) {
	if status, stdout, stderr := runCommand(t, "vet", "../../sim/..."); status != 0 || stdout+stderr != "" {
		t.Errorf("status %d:\n%s%s", status, stdout, stderr)
	}
}
