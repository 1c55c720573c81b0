package scaffold

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/mod/modfile"

	"github.com/evenstep/evenstep/internal/wasmbuild"
)

// The tutorial's test builds and plays a project.

func plan(t *testing.T, version, sum string) Project {
	t.Helper()
	root, _ := filepath.Abs("../..")
	p, err := Plan(wasmbuild.Source{Dir: root, Version: version, Sum: sum}, "example.com/mine")
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestAnyFolderGivesAModulePath(t *testing.T) {
	for folder, want := range map[string]string{
		"My Game!": "my-game", "游戏": "game", "游戏 2": "2", "func": "func", "fmt": "fmt", "a/b/": "b", "..x.": "x",
		"con": "con-game", "v1": "v1-game", "vendor": "vendor-game", "web": "web-game",
	} {
		if got := ModulePath(folder); got != "example.com/"+want || checkModulePath(got) != nil {
			t.Errorf("%q gives %s, want %s", folder, got, want)
		}
	}
	for _, bad := range []string{"", "fmt", "a b.com/x", ourModule, ourModule + "/x", "x.com/\"y"} {
		if _, err := Plan(wasmbuild.Source{Dir: "../.."}, bad); err == nil {
			t.Errorf("the module path %q was taken", bad)
		}
	}
}

func TestAProjectRefersToTheSourceThatWasFound(t *testing.T) {
	for _, version := range []string{"", "v0.3.0"} {
		p := plan(t, version, "h1:sum")
		mod, err := modfile.Parse("go.mod", p["go.mod"], nil)
		if err != nil {
			t.Fatal(err)
		}
		replaced, summed := len(mod.Replace) == 1, bytes.Contains(p["go.sum"], []byte(ourModule+" v0.3.0 h1:sum\n"))
		if replaced != (version == "") || summed == replaced {
			t.Errorf("with the version %q: replaced %v, in go.sum %v", version, replaced, summed)
		}
		for name, content := range p {
			if bytes.Contains(content, []byte(template)) || strings.Contains(name, "node_modules") {
				t.Errorf("%s belongs to the checkout", name)
			}
		}
	}
}

func TestNothingIsOverwritten(t *testing.T) {
	p := plan(t, "", "")
	for name, refused := range map[string]bool{"readme.md": true, "web": true, "other.go": true, "LICENSE": false} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, name), []byte("mine"), 0o666); err != nil {
			t.Fatal(err)
		}
		err := p.Write(dir)
		entries, _ := os.ReadDir(dir)
		kept, _ := os.ReadFile(filepath.Join(dir, name))
		if (err != nil) != refused || (len(entries) == 1) != refused || string(kept) != "mine" {
			t.Errorf("beside %s: %v, %d entries, and it holds %q", name, err, len(entries), kept)
		}
		for _, bad := range []string{filepath.Join(dir, name), filepath.Join(dir, "a\nb"), ""} {
			if p.Write(bad) == nil {
				t.Errorf("wrote into %q", bad)
			}
		}
	}
}

func TestAFailedWriteLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	err := Project{"a/b/c": nil, "d": nil, "d/e": nil}.Write(dir)
	if left, _ := os.ReadDir(dir); err == nil || len(left) != 0 {
		t.Errorf("got %v, and %v is left", err, left)
	}
}

func TestGitIgnoresTheExecutableButNoFolder(t *testing.T) {
	for modulePath, want := range map[string]string{"example.com/mine/v2": "/mine\n/mine.exe\n", "example.com/Duel": ""} {
		p := Project{}
		if p.ignoreExecutable(modulePath); string(p[".gitignore"]) != want {
			t.Errorf("%s gives %q", modulePath, p[".gitignore"])
		}
	}
}
