package wasmbuild

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
)

// DemoFight is the folder of the demo's game within Evenstep's source.
const DemoFight = "examples/demo/fight"

// StarterDuel is the folder of the game that `evenstep new` writes.
const StarterDuel = "examples/starter/duel"

// recipe is part of each key of the cache. Raise it when Build would make other
// bytes of the same source.
const recipe = 1

// Own returns the module of the Game in a folder of Evenstep's own source, such
// as DemoFight. That is fight.wasm, say, beside the executable, as a release
// package has it, or else a build of what [FindSource] finds.
//
// Builds are kept in the user's cache directory, by a hash of their source.
// Building, if not nil, is called before one starts.
func Own(ctx context.Context, folder string, building func()) ([]byte, error) {
	return thisInstall().module(ctx, folder, building)
}

// A Source is a copy of Evenstep's source.
type Source struct {
	Dir string
	// Version and Sum are set if it is a module in the module cache.
	Version, Sum string
}

// FindSource returns the first of these:
//
//   - the folder "source" beside the executable, as a release package has it;
//   - the executable's version, in the module cache;
//   - the checkout that the executable was compiled in;
//   - a checkout around the working directory or the executable.
func FindSource(ctx context.Context) (Source, error) { return thisInstall().source(ctx) }

// An install is what an executable knows of where it came from. Any part may be empty.
type install struct {
	home       string // the executable's folder
	compiledIn string // this file's folder, unless built with -trimpath
	version    string // of our module, if it came from a proxy
	sum        string // of that version
	cache      string
}

func thisInstall() (in install) {
	if executable, err := os.Executable(); err == nil {
		if target, err := filepath.EvalSymlinks(executable); err == nil {
			in.home = filepath.Dir(target)
		}
	}
	if _, file, _, _ := runtime.Caller(0); filepath.IsAbs(file) {
		in.compiledIn = filepath.Dir(file)
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			// A build in a checkout has a version too, but no sum.
			if m.Path == ourModule && m.Sum != "" {
				in.version, in.sum = m.Version, m.Sum
			}
		}
	}
	if cache, err := os.UserCacheDir(); err == nil {
		in.cache = filepath.Join(cache, "evenstep", "modules")
	}
	return in
}

func (in install) module(ctx context.Context, folder string, building func()) ([]byte, error) {
	name := path.Base(folder)
	if in.home != "" {
		if ready, err := os.ReadFile(filepath.Join(in.home, name+".wasm")); !errors.Is(err, fs.ErrNotExist) {
			return ready, err
		}
	}
	source, err := in.source(ctx)
	if err != nil {
		return nil, fmt.Errorf("there is no %s.wasm beside the executable, and %w", name, err)
	}
	// A workspace of the user's would not include our source.
	config := Config{Dir: source.Dir, Package: "./" + folder, alone: true}
	key, err := config.fingerprint(ctx)
	if err != nil {
		return nil, fmt.Errorf("there is no %s.wasm beside the executable, and %w", name, err)
	}
	kept := cache{in.cache, name}
	if built, ok := kept.get(key); ok {
		return built, nil
	}
	if building != nil {
		building()
	}
	built, err := Build(ctx, config)
	if err == nil {
		_ = kept.put(key, built) // without a cache, the next start builds again
	}
	return built, err
}

func (in install) source(ctx context.Context) (Source, error) {
	if packed := filepath.Join(in.home, "source"); in.home != "" && isOurs(packed) {
		return Source{Dir: packed}, nil
	}
	if in.version != "" {
		root, err := download(ctx, module.Version{Path: ourModule, Version: in.version})
		return Source{root, in.version, in.sum}, err
	}
	here, _ := os.Getwd()
	for _, dir := range []string{in.compiledIn, here, in.home} {
		if root := checkoutAround(dir); root != "" {
			return Source{Dir: root}, nil
		}
	}
	return Source{}, errors.New("no source of Evenstep to build it from; keep a release's executable in its folder and link to it, or run the command inside a checkout")
}

func checkoutAround(dir string) string {
	for below := ""; dir != below; dir, below = filepath.Dir(dir), dir {
		if isOurs(dir) {
			return dir
		}
	}
	return ""
}

func isOurs(dir string) bool {
	text, err := os.ReadFile(filepath.Join(dir, "go.mod"))
	return err == nil && modfile.ModulePath(text) == ourModule
}

// download returns a module's folder in the module cache, where `go install`
// has left it unless the cache was cleaned since.
func download(ctx context.Context, m module.Version) (string, error) {
	out, err := goCommand(ctx, os.TempDir(), "env", "GOMODCACHE")
	if err != nil {
		return "", err
	}
	version, err := module.EscapeVersion(m.Version)
	if err != nil {
		return "", err
	}
	root := filepath.Join(strings.TrimSpace(string(out)), filepath.FromSlash(m.Path)+"@"+version)
	if _, err := os.Stat(root); err == nil {
		return root, nil
	}
	if _, err := goCommand(ctx, os.TempDir(), "mod", "download", m.String()); err != nil {
		return "", fmt.Errorf("%s could not be fetched to build it from: %w", m, err)
	}
	return root, nil
}

// fingerprint hashes all that decides the module's bytes.
func (c Config) fingerprint(ctx context.Context) (string, error) {
	toolchain, err := goCommand(ctx, c.Dir, "env", "GOVERSION", "GOEXPERIMENT", "GOFLAGS")
	if err != nil {
		return "", err
	}
	packages, err := c.list(ctx, "-deps", c.Package, exporter)
	if err != nil {
		return "", fmt.Errorf("its source cannot be read: %w", err)
	}
	sum := sha256.New()
	fmt.Fprintf(sum, "%d %q %q %q\n", recipe, toolchain, buildFlags(), mainSource)
	for _, p := range packages {
		if p.Standard {
			continue
		}
		for _, name := range slices.Concat(p.GoFiles, p.SFiles, p.EmbedFiles) {
			text, err := os.ReadFile(filepath.Join(p.Dir, name))
			if err != nil {
				return "", err
			}
			fmt.Fprintf(sum, "%s %s %s %x\n", p.ImportPath, p.Module.GoVersion, name, sha256.Sum256(text))
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:16]), nil
}
