package main

import (
	"crypto/sha256"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/internal/shelf"
	"github.com/evenstep/evenstep/internal/wasmbuild"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/wasmhost"
)

func TestAReplayIsVerifiedByTheModuleBesideIt(t *testing.T) {
	module, err := wasmbuild.Build(t.Context(), wasmbuild.Config{Package: "../../" + wasmbuild.DemoFight})
	if err != nil {
		t.Fatal(err)
	}
	dir, hash := t.TempDir(), sha256.Sum256(module)
	path := recordFight(t, filepath.Join(dir, "m.replay"), func(h *replay.Header) { h.Module = hash }, false)
	if err := wasmbuild.WriteFile(filepath.Join(dir, shelf.Module(hash)), module); err != nil {
		t.Fatal(err)
	}
	file, _ := os.ReadFile(path)
	r, _ := replay.Parse(file[:len(file)/2]) // the interpreter is slow, but compiling is slower
	sims := simulations{limits: wasmhost.Options{Interpret: true, CallTimeout: 1 << 40, OpenTimeout: 1 << 40}}
	if v, by, err := sims.verify(t.Context(), path, r); err != nil || v.Status != replay.CutShort || v.KeyFrames < 2 || !strings.HasPrefix(by, "its module") {
		t.Errorf("by %s: %+v, %v", by, v, err)
	}
}
