package wasmbuild

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func write(t *testing.T, name, content string) {
	t.Helper()
	if err := WriteFile(name, []byte(content)); err != nil {
		t.Fatal(err)
	}
}

func TestTheDemosFightFitsItsBudgetAndIsBuiltOnceWhereverItsSourceLies(t *testing.T) {
	const budget = 850_000 // bytes, gzipped
	builds := 0
	get := func(in install) []byte { return must(in.module(t.Context(), DemoFight, func() { builds++ }))(t) }
	checkout := thisInstall()
	checkout.cache = t.TempDir()
	module := get(checkout)

	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(w.Write(module))(t)
	if err := w.Close(); err != nil || packed.Len() > budget {
		t.Errorf("the module is %d bytes gzipped, of at most %d (%v)", packed.Len(), budget, err)
	}
	t.Logf("%d bytes, %d gzipped", len(module), packed.Len())

	if !bytes.Equal(get(install{cache: checkout.cache}), module) || builds != 1 {
		t.Errorf("a second start, with the source around the working directory, made %d builds", builds)
	}

	root := fakeModuleCache(t, "v0.9.0")
	t.Chdir(t.TempDir())
	installed := install{version: "v0.9.0", cache: checkout.cache}
	write(t, must(filepath.Glob(filepath.Join(checkout.cache, "*")))(t)[0], string(module)+"damaged")
	if !bytes.Equal(get(installed), module) || builds != 2 {
		t.Errorf("the module cache gave other bytes than the checkout, or a damaged build was kept: %d builds", builds)
	}

	config := Config{Dir: root, Package: "./" + DemoFight}
	before := must(config.fingerprint(t.Context()))(t)
	write(t, filepath.Join(root, "sim", "fixed", "doc.go"), "package fixed")
	if must(config.fingerprint(t.Context()))(t) == before {
		t.Error("a change to an imported package left the cache's key as it was")
	}
}

// fakeModuleCache puts what the fight needs of this checkout where `go install`
// would have, and serves the real cache as the proxy.
func fakeModuleCache(t *testing.T, version string) (root string) {
	cache, source := t.TempDir(), must(filepath.Abs("../.."))(t)
	root = filepath.Join(cache, ourModule+"@"+version)
	files := []string{"go.mod", "go.sum"}
	for _, p := range must(Config{Dir: source}.list(t.Context(), "-deps", "./"+DemoFight, exporter))(t) {
		if folder, ours := strings.CutPrefix(p.ImportPath, ourModule+"/"); ours {
			for _, name := range append(p.GoFiles, p.EmbedFiles...) {
				files = append(files, filepath.Join(folder, name))
			}
		}
	}
	for _, name := range files {
		write(t, filepath.Join(root, name), string(must(os.ReadFile(filepath.Join(source, name)))(t)))
	}
	downloads := strings.TrimSpace(string(must(goCommand(t.Context(), "", "env", "GOMODCACHE"))(t))) + "/cache/download"
	t.Setenv("GOPROXY", "file:///"+strings.TrimPrefix(filepath.ToSlash(downloads), "/"))
	t.Setenv("GOMODCACHE", cache)
	t.Setenv("GOFLAGS", "-modcacherw")
	return root
}

func TestAReleaseNeedsNeitherGoNorSource(t *testing.T) {
	source := thisInstall().compiledIn
	t.Setenv("PATH", "")
	t.Chdir(t.TempDir())
	release := install{home: t.TempDir()}
	if _, err := release.module(t.Context(), DemoFight, nil); err == nil || !strings.Contains(err.Error(), "no fight.wasm beside the executable, and no source of Evenstep") {
		t.Errorf("without the module or the source: %v", err)
	}
	for _, in := range []install{{compiledIn: source}, {version: "v1.0.0"}} {
		if _, err := in.module(t.Context(), DemoFight, nil); source != "" && !errors.Is(err, ErrNoGo) {
			t.Errorf("without Go: %v", err)
		}
	}
	write(t, filepath.Join(release.home, "fight.wasm"), "ready")
	if got := must(release.module(t.Context(), DemoFight, nil))(t); string(got) != "ready" {
		t.Errorf("got %q", got)
	}
}

func TestMistakesAreExplained(t *testing.T) {
	for want, c := range map[string]Config{
		"has no variable Other":                     {Package: "./testdata/wrong", Variable: "Other"},
		"wrong.Game is not a variable of type":      {Package: "testdata/wrong"},
		"wrong.Kind is not a variable of type":      {Package: "./testdata/wrong", Variable: "Kind"},
		"broken.go:5:14: undefined: missing":        {Package: "./testdata/wrong", Tags: "broken"},
		`"game" is not the name of an exported`:     {Package: "./testdata/wrong", Variable: "game"},
		"cannot load the package ./nowhere":         {Package: "./nowhere"},
		"../zoo/... matches 2 packages":             {Package: "../zoo/..."},
		"../zoo/trace cannot be imported; name the": {Package: "../zoo/trace"},
	} {
		if _, err := Build(t.Context(), c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
