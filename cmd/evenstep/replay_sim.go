package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/internal/shelf"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wasmhost"
)

// modulesKept bounds the compiled modules that stay in memory.
const modulesKept = 8

// maxSimMemoryMiB is the most that package wasmhost takes.
const maxSimMemoryMiB = 2048

var errNoSimulation = errors.New("its simulation is not at hand")

// simulations finds the program for a replay.
type simulations struct {
	chosenPath string   // --sim
	alsoBeside []string // more replays, beside which a module may be
	limits     wasmhost.Config
	memoryMiB  int64

	mu      sync.Mutex
	chosen  *wasmhost.Module
	modules []*wasmhost.Module // the last used comes last
}

func (s *simulations) addLimits(cmd *cobra.Command) {
	cmd.PersistentFlags().Int64Var(&s.memoryMiB, "sim-memory", 0, "the most `MiB` that a module may use (default 256)")
	cmd.PersistentFlags().DurationVar(&s.limits.CallTimeout, "sim-timeout", 0, "the longest that a module may take over one tick (default 1s)")
	// At the first module, a worker would take a bad limit for each replay's fault.
	cmd.PersistentPreRunE = func(*cobra.Command, []string) error {
		switch {
		case s.memoryMiB < 0 || s.memoryMiB > maxSimMemoryMiB:
			return fmt.Errorf("--sim-memory is %d; it must be from 1 to %d", s.memoryMiB, maxSimMemoryMiB)
		case s.limits.CallTimeout < 0:
			return fmt.Errorf("--sim-timeout is %v; it must be a positive time, such as 5s", s.limits.CallTimeout)
		}
		s.limits.MaxMemory = s.memoryMiB << 20
		return nil
	}
}

func (s *simulations) load(module []byte) (*wasmhost.Module, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	hash := sha256.Sum256(module)
	if i := slices.IndexFunc(s.modules, func(m *wasmhost.Module) bool { return m.SHA256() == hash }); i >= 0 {
		m := s.modules[i]
		s.modules = append(slices.Delete(s.modules, i, i+1), m)
		return m, nil
	}
	m, err := wasmhost.Load(module, s.limits)
	if err != nil {
		return nil, err
	}
	s.modules = append(slices.Delete(s.modules, 0, max(len(s.modules)-modulesKept+1, 0)), m)
	return m, nil
}

func (s *simulations) loadFile(path string) (*wasmhost.Module, error) {
	module, err := shelf.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("--sim: %w", err)
	}
	m, err := s.load(module)
	if err != nil {
		return nil, fmt.Errorf("--sim %s: %w", path, err)
	}
	return m, nil
}

// choose prefers the kept module to programs with the same identity: it is the
// code that played, even if the game has changed without a new Version.
func (s *simulations) choose(h *replay.Header, kept []byte, others ...sim.Program) (_ sim.Program, name string, _ error) {
	where := "is not beside it"
	if kept != nil {
		m, err := s.load(kept)
		if err != nil {
			return nil, "", fmt.Errorf("its module %x: %w", h.Module[:6], err)
		}
		if d, err := m.Describe(); err != nil || d.Identity == h.Description.Identity {
			return m, fmt.Sprintf("its module %x", h.Module[:6]), err
		}
		where = "is another build, so the server's Config.Module was stale"
	}
	id, hint := h.Description.Identity, ""
	for _, program := range append(slices.Clip(others), fight.Game) {
		d, err := program.Describe()
		if err != nil {
			return nil, "", err
		}
		if d.Identity == id {
			return program, "the demo's game", nil
		} else if d.Identity.Name == id.Name && hint == "" {
			hint = fmt.Sprintf(" (the one at hand is another build: version %q, kit %d)", d.Identity.Version, d.Identity.Kit)
		}
	}
	if h.Module != [32]byte{} {
		hint += ", and " + shelf.Module(h.Module) + " " + where
	}
	return nil, "", fmt.Errorf("%w: it needs %q version %q, kit %d%s; pass that build's module with --sim", errNoSimulation, id.Name, id.Version, id.Kit, hint)
}

// beside returns the program for the replay at path, and what to call it.
func (s *simulations) beside(ctx context.Context, path string, h *replay.Header) (_ sim.Program, name string, err error) {
	if s.chosenPath != "" {
		if s.chosen == nil {
			if s.chosen, err = s.loadFile(s.chosenPath); err != nil {
				return nil, "", err
			}
		}
		return s.chosen, s.chosenPath, nil
	}
	kept, err := s.keptBeside(ctx, path, h)
	if err != nil {
		return nil, "", err
	}
	return s.choose(h, kept)
}

// keptBeside returns nil if no module is.
func (s *simulations) keptBeside(ctx context.Context, path string, h *replay.Header) (kept []byte, _ error) {
	for _, path := range append([]string{path}, s.alsoBeside...) {
		if kept != nil || h.Module == [32]byte{} {
			break
		}
		folder, err := replay.OpenFolder(filepath.Dir(path), replay.FolderConfig{})
		if err == nil {
			kept, err = replay.LoadModule(ctx, folder, h.Module)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return kept, nil
}

// verify tries the built-in game first, since compiling a module takes seconds.
// If that reaches every recorded hash, it has played what the module did.
func (s *simulations) verify(ctx context.Context, path string, r *replay.Replay) (v replay.Verdict, by string, err error) {
	if native, by, err := s.choose(&r.Header, nil); err == nil && s.chosenPath == "" {
		v, err := replay.Verify(ctx, r, native)
		if err == nil && (v.Status == replay.Verified || v.Status == replay.CutShort) && v.Hashes+v.KeyFrames > 0 {
			_, err = s.keptBeside(ctx, path, &r.Header) // a damaged one will be missed once the game changes
			return v, by, err
		}
	}
	program, by, err := s.beside(ctx, path, &r.Header)
	if err == nil {
		v, err = replay.Verify(ctx, r, program)
	}
	return v, by, err
}
