package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

var privateFolder = regexp.MustCompile(`^([._].+|internal|examples|lab|test|testdata|node_modules|dist)$`)

// publicFolders does not ask the go command, whose patterns pass over a package
// that builds only for another machine.
func publicFolders(root string) (folders []string, err error) {
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if entry.IsDir() {
			if _, err := os.Stat(filepath.Join(root, name, "go.mod")); err == nil || privateFolder.MatchString(entry.Name()) {
				return fs.SkipDir
			}
		} else if isSource(name) {
			file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, name), nil, parser.PackageClauseOnly)
			if err != nil {
				return err
			}
			if folder := "./" + filepath.Dir(name); file.Name.Name != "main" && !slices.Contains(folders, folder) {
				folders = append(folders, folder)
			}
		}
		return nil
	})
	return folders, err
}

func isSource(name string) bool {
	return strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go")
}

// load reads packages from the compiler's export data, by their paths.
func load(root, module string, patterns []string) (map[string]*types.Package, error) {
	found, err := packages.Load(&packages.Config{Dir: root, Mode: packages.NeedName | packages.NeedFiles | packages.NeedTypes}, patterns...)
	faults, loaded := []error{err}, make(map[string]*types.Package)
	for _, p := range found {
		loaded[p.PkgPath] = p.Types
		for _, fault := range p.Errors {
			faults = append(faults, fault)
		}
		for _, name := range p.IgnoredFiles {
			if isSource(name) && within(module, p.PkgPath) {
				faults = append(faults, exportsNothing(name))
			}
		}
	}
	return loaded, errors.Join(faults...)
}

func within(module, path string) bool { return strings.HasPrefix(path+"/", module+"/") }

// exportsNothing checks a file that this machine does not build, so that one
// record can stand for every machine.
func exportsNothing(name string) error {
	file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
	if err == nil && file.Name.Name != "main" && ast.FileExports(file) {
		return fmt.Errorf("%s exports a name on some machines only; declare it in a file without build constraints", name)
	}
	return err
}
