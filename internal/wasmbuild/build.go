// Package wasmbuild builds a game's package into a WebAssembly module, with
// the go command, or into what another [Target] asks for. It writes nothing
// into the game's tree.
package wasmbuild

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evenstep/evenstep/internal/wasmfile"
)

const (
	ourModule = "github.com/evenstep/evenstep"
	exporter  = ourModule + "/export/wasm"
	// mainFolder exists only in an overlay.
	mainFolder = "evenstep_main"
)

// ErrNoGo reports that the go command is missing.
var ErrNoGo = errors.New("building a simulation needs Go, and `go` is not on PATH; install it from https://go.dev/dl")

// A Config names a game.
type Config struct {
	Dir      string // where the go command runs; by default the working directory
	Package  string // a folder or an import path
	Variable string // of type sim.Game; by default Game
	Tags     string // build tags, separated by commas

	env   []string // the target's; by default WebAssembly's
	alone bool     // ignore any go.work
}

// A Target is what to build a game into.
type Target struct {
	Name     string   // for errors
	Exporter string   // the package whose Export gets the game
	Env      []string // of the go command
	Flags    []string // of go build
	File     string   // the output's name, which a library may record
}

var wasmEnv = []string{"GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0"}

// Build returns the game's module. The same source and version of Go give the
// same bytes, wherever the source lies.
func Build(ctx context.Context, c Config) ([]byte, error) {
	module, err := Compile(ctx, c, Target{"WebAssembly", exporter, wasmEnv, buildFlags(), "module.wasm"})
	if err != nil {
		return nil, err
	}
	if module, err = wasmfile.Shrink(module); err != nil {
		return nil, fmt.Errorf("cannot read the module that Go built: %w", err)
	}
	return module, nil
}

// Compile returns the file that go builds of a main package which exports the game.
func Compile(ctx context.Context, c Config, t Target) ([]byte, error) {
	c.Variable, c.env = cmp.Or(c.Variable, "Game"), t.Env
	if !token.IsIdentifier(c.Variable) || !token.IsExported(c.Variable) {
		return nil, fmt.Errorf("%q is not the name of an exported variable", c.Variable)
	}
	game, err := c.find(ctx)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "evenstep-build-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	main, err := c.writeMain(game, t.Exporter, scratch)
	if err != nil {
		return nil, err
	}
	output := filepath.Join(scratch, t.File)
	if _, err := c.run(ctx, "build", slices.Concat(t.Flags, []string{"-o", output}, main)...); err != nil {
		return nil, c.explain(game, t, err)
	}
	return os.ReadFile(output)
}

func buildFlags() []string {
	// Without inlining these two packages pack into 43 KB less, and a step is no slower.
	return []string{"-buildmode=c-shared", "-buildvcs=false", "-ldflags=-s -w -buildid=", "-gcflags=runtime=-l", "-gcflags=reflect=-l"}
}

// A listed is what `go list` says of a package.
type listed struct {
	ImportPath, Name, Dir       string
	Standard                    bool
	GoFiles, SFiles, EmbedFiles []string
	Module                      struct {
		Main      bool
		GoVersion string
	}
}

func (c Config) list(ctx context.Context, args ...string) (all []listed, err error) {
	out, err := c.run(ctx, "list", append([]string{"-buildvcs=false", "-json=ImportPath,Name,Dir,Standard,GoFiles,SFiles,EmbedFiles,Module"}, args...)...)
	for stream := json.NewDecoder(bytes.NewReader(out)); err == nil && stream.More(); {
		all = append(all, listed{})
		err = stream.Decode(&all[len(all)-1])
	}
	return all, err
}

func (c Config) find(ctx context.Context) (listed, error) {
	pattern := c.Package
	if info, err := os.Stat(filepath.Join(c.Dir, pattern)); err == nil && info.IsDir() && filepath.IsLocal(pattern) {
		pattern = "./" + pattern // go would take a bare name for an import path
	}
	found, err := c.list(ctx, "--", pattern)
	switch {
	case errors.Is(err, ErrNoGo) || ctx.Err() != nil:
		return listed{}, err
	case err != nil:
		return listed{}, fmt.Errorf("cannot load the package %s:\n%w", c.Package, err)
	case len(found) != 1:
		return listed{}, fmt.Errorf("%s matches %d packages; name the one that declares the game", c.Package, len(found))
	case found[0].Name == "main" || found[0].ImportPath == "command-line-arguments":
		return listed{}, fmt.Errorf("%s cannot be imported; name the folder of a package, other than main, that declares the game", c.Package)
	}
	return found[0], nil
}

const mainSource = `package main

import (
	game %q
	exporter %q
	"` + ourModule + `/sim"
)

func export[State, Input any](g sim.Game[State, Input]) { exporter.Export(g) }

func init() { export(game.%s) }

func main() {}
`

// writeMain returns the arguments that make `go build` build the main package.
func (c Config) writeMain(game listed, exporter, scratch string) ([]string, error) {
	source := filepath.Join(scratch, mainFolder+".go")
	if err := os.WriteFile(source, fmt.Appendf(nil, mainSource, game.ImportPath, exporter, c.Variable), 0o600); err != nil {
		return nil, err
	}
	if !strings.Contains(game.ImportPath+"/", "/internal/") || !game.Module.Main {
		return []string{source}, nil
	}
	// Only a neighbour may import an internal package, so seem to be one.
	seeming, overlay := filepath.Join(game.Dir, mainFolder, mainFolder+".go"), filepath.Join(scratch, "overlay.json")
	text, err := json.Marshal(map[string]map[string]string{"Replace": {seeming: source}})
	if err != nil {
		return nil, err
	}
	return []string{"-overlay", overlay, seeming}, os.WriteFile(overlay, text, 0o600)
}

// explain rewords the errors that point into the generated file.
func (c Config) explain(game listed, t Target, err error) error {
	switch text := err.Error(); {
	case strings.Contains(text, "undefined: game."+c.Variable):
		return fmt.Errorf("%s has no variable %s; declare `var %[2]s = sim.Game[State, Input]{…}`, or name yours with --var", game.ImportPath, c.Variable)
	case strings.Contains(text, mainFolder+".go:") && strings.Contains(text, "game."+c.Variable):
		return fmt.Errorf("%s.%s is not a variable of type sim.Game", game.Name, c.Variable)
	case strings.Contains(text, t.Exporter) && strings.Contains(text, "vendor"):
		return fmt.Errorf("%s is not vendored; import it as _ somewhere in your module, and run `go mod vendor`", t.Exporter)
	}
	return fmt.Errorf("%s does not compile for %s:\n%w", game.ImportPath, t.Name, err)
}

// run runs a subcommand of go that takes build flags.
func (c Config) run(ctx context.Context, verb string, args ...string) ([]byte, error) {
	env := c.env
	if env == nil {
		env = wasmEnv
	}
	if c.alone {
		env = slices.Concat(env, []string{"GOWORK=off"})
	}
	return goWith(ctx, c.Dir, env, append([]string{verb, "-trimpath", "-tags=" + c.Tags}, args...)...)
}

func goCommand(ctx context.Context, dir string, args ...string) ([]byte, error) {
	return goWith(ctx, dir, wasmEnv, args...)
}

func goWith(ctx context.Context, dir string, env []string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.Output()
	var exit *exec.ExitError
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, ErrNoGo
	case err != nil && ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.As(err, &exit) && len(exit.Stderr) > 0:
		return nil, errors.New(string(bytes.TrimSpace(exit.Stderr)))
	}
	return out, err
}
