package main

import (
	"crypto/sha256"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/internal/shelf"
	"github.com/evenstep/evenstep/internal/wasmbuild"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wasmhost"
)

func TestAReplayIsVerifiedByTheModuleBesideItOnceTheGameHasChanged(t *testing.T) {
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
	sims := simulations{limits: wasmhost.Config{Interpret: true, CallTimeout: 1 << 40, OpenTimeout: 1 << 40}}
	if _, by, err := sims.verify(t.Context(), path, r); err != nil || by != "the demo's game" || len(sims.modules) > 0 {
		t.Errorf("by %s, having loaded %d modules: %v", by, len(sims.modules), err)
	}
	stale := r.Header
	stale.Description = new(*r.Header.Description)
	stale.Description.Identity.Version = "next"

	// The game changes without a new Version.
	step := fight.Game.Step
	defer func() { fight.Game.Step = step }()
	fight.Game.Step = func(*fight.Arena, *sim.Tick[fight.Input]) {}
	if v, by, err := sims.verify(t.Context(), path, r); err != nil || v.Status != replay.CutShort || v.KeyFrames < 2 || !strings.HasPrefix(by, "its module") {
		t.Errorf("by %s: %+v, %v", by, v, err)
	}
	first := sims.modules[0]
	if _, _, err := sims.beside(t.Context(), path, &stale); err == nil || !strings.Contains(err.Error(), "was stale") || len(sims.modules) != 1 || sims.modules[0] != first {
		t.Errorf("with a module of another build, loaded %d times: %v", len(sims.modules), err)
	}
}
