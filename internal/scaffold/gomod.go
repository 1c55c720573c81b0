package scaffold

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/sumdb/dirhash"

	"github.com/evenstep/evenstep/internal/wasmbuild"
)

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// folders are those at the top of a project.
var folders = []string{"duel", "pb", "web"}

// ModulePath returns a valid module path for a project in any folder.
func ModulePath(dir string) string {
	if whole, err := filepath.Abs(dir); err == nil {
		dir = whole
	}
	name := cmp.Or(strings.Trim(notInName.ReplaceAllString(strings.ToLower(filepath.Base(dir)), "-"), "-"), "game")
	// `go build` names the executable after the module, and cannot if a folder has that name.
	if checkModulePath("example.com/"+name) != nil || slices.Contains(folders, name) {
		name += "-game"
	}
	return "example.com/" + name
}

func checkModulePath(path string) error {
	if err := module.CheckPath(path); err != nil {
		return fmt.Errorf("%w; a module path looks like example.com/game", err)
	}
	if strings.HasPrefix(path+"/", ourModule+"/") || slices.Contains(strings.Split(path, "/"), "vendor") {
		return fmt.Errorf("%s cannot be a game's module path", path)
	}
	return nil
}

// ignoreExecutable keeps what `go build` writes out of git.
func (p Project) ignoreExecutable(modulePath string) {
	unversioned, _, _ := module.SplitPathVersion(modulePath)
	if name := unversioned[strings.LastIndex(unversioned, "/")+1:]; !slices.Contains(folders, strings.ToLower(name)) {
		p[".gitignore"] = fmt.Appendf(p[".gitignore"], "/%s\n/%[1]s.exe\n", name)
	}
}

// addGoModule requires all that Evenstep does, so that the project can import
// any of its packages and run its command. Go fetches only what a build uses.
func (p Project) addGoModule(source wasmbuild.Source, modulePath string) error {
	text, err := os.ReadFile(filepath.Join(source.Dir, "go.mod"))
	if err != nil {
		return err
	}
	ours, err := modfile.Parse("Evenstep's go.mod", text, nil)
	if err != nil {
		return err
	}
	sums, err := os.ReadFile(filepath.Join(source.Dir, "go.sum"))
	if err != nil {
		return err
	}

	mod := fmt.Appendf(nil, "module %s\n\ngo %s\n\nrequire %s %s\n\n", modulePath, ours.Go.Version, ourModule, cmp.Or(source.Version, "v0.0.0"))
	if source.Version == "" {
		mod = fmt.Appendf(mod, "// Evenstep's source on this machine.\nreplace %s => %s\n\n", ourModule, modfile.AutoQuote(filepath.ToSlash(source.Dir)))
	} else {
		modSum, err := dirhash.Hash1([]string{"go.mod"}, func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(text)), nil })
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%s %s %s\n%[1]s %[2]s/go.mod %[4]s\n", ourModule, source.Version, source.Sum, modSum)
	}
	mod = fmt.Appendf(mod, "tool %s/cmd/evenstep\n\nignore node_modules\n\nrequire (\n", ourModule)
	required := map[string]string{}
	for _, r := range ours.Require {
		required[r.Mod.Path] = r.Mod.Version
	}
	for _, path := range slices.Sorted(maps.Keys(required)) {
		comment := " // indirect"
		if path == "google.golang.org/protobuf" { // package pb imports it
			comment = ""
		}
		mod = fmt.Appendf(mod, "\t%s %s%s\n", path, required[path], comment)
	}
	p["go.mod"], p["go.sum"] = append(mod, ")\n"...), sums
	return nil
}
