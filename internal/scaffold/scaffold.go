// Package scaffold writes a new project: a copy of examples/starter that is a
// module of its own. It needs Evenstep's source, and runs no other program.
package scaffold

import (
	"bytes"
	"errors"
	"fmt"
	"go/format"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/evenstep/evenstep/internal/wasmbuild"
)

const (
	ourModule = "github.com/evenstep/evenstep"
	template  = "examples/starter"
	// ModuleFile is where a project has its simulation, as WebAssembly.
	ModuleFile = "web/public/duel.wasm"
)

// A Project is the content of each file, by its path with slashes.
type Project map[string][]byte

// Plan returns a project, without its ModuleFile, whose Go module has that path.
func Plan(source wasmbuild.Source, modulePath string) (Project, error) {
	if err := checkModulePath(modulePath); err != nil {
		return nil, err
	}
	p, err := readTree(filepath.Join(source.Dir, template))
	if err != nil {
		return nil, fmt.Errorf("cannot read the template: %w", err)
	}
	for name, content := range p {
		if path.Ext(name) != ".go" {
			continue
		}
		content = bytes.ReplaceAll(content, []byte(`"`+ourModule+"/"+template+"/"), []byte(`"`+modulePath+"/"))
		if p[name], err = format.Source(content); err != nil {
			return nil, fmt.Errorf("the template's %s: %w", name, err)
		}
	}
	p.ignoreExecutable(modulePath)
	return p, errors.Join(p.addGoModule(source, modulePath), p.addClient(source.Dir))
}

// readTree leaves out what running the template in a checkout leaves behind.
func readTree(dir string) (Project, error) {
	p, tree := Project{}, os.DirFS(dir)
	return p, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "node_modules" && entry.IsDir():
			return fs.SkipDir
		case !entry.Type().IsRegular() || slices.Contains([]string{"", ".DS_Store", ".exe", ".wasm"}, path.Ext(name)):
			return nil
		}
		p[name], err = fs.ReadFile(tree, name)
		return err
	})
}

// CheckFolder returns why dir cannot take the project. It may hold other files,
// such as .git and a licence, but none of the project's and no other Go code.
func (p Project) CheckFolder(dir string) error {
	if strings.TrimSpace(dir) == "" || strings.ContainsFunc(dir, unicode.IsControl) {
		return fmt.Errorf("%q is no name for a folder that Go can build in", dir)
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s cannot be the project's folder: %w", dir, err)
	}
	for _, entry := range entries {
		clashes := path.Ext(entry.Name()) == ".go"
		for name := range p {
			top, _, _ := strings.Cut(name, "/")
			clashes = clashes || strings.EqualFold(top, entry.Name())
		}
		if clashes {
			return fmt.Errorf("%s is in the way, so nothing was written; choose a new or empty folder", filepath.Join(dir, entry.Name()))
		}
	}
	return nil
}

// Write puts the project in dir. It replaces no file, and if it fails it takes
// back those that it wrote.
func (p Project) Write(dir string) (err error) {
	if err := p.CheckFolder(dir); err != nil {
		return err
	}
	var written []string
	defer func() {
		for _, name := range written {
			// A folder goes with its last file.
			for err != nil && name != "." && os.Remove(filepath.Join(dir, name)) == nil {
				name = path.Dir(name)
			}
		}
	}()
	for _, name := range slices.Sorted(maps.Keys(p)) {
		target := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
			return err
		}
		file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return err
		}
		written = append(written, name)
		_, err = file.Write(p[name])
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}
