package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// A record is the folder api/go: for each package, a file of Go declarations.
// Their extension keeps them from the go command.
type record struct {
	folder, module string
	text           map[string]string // by import path, like the rest
	syntax         map[string]*ast.File
	types          map[string]*types.Package
	positions      *token.FileSet
}

// fileName is evenstep.client.world.txt for the package client/world.
func (r *record) fileName(pkg string) string {
	name := path.Base(r.module) + strings.TrimPrefix(pkg, r.module)
	return filepath.Join(r.folder, strings.ReplaceAll(name, "/", ".")+".txt")
}

func readRecord(folder, module string) (*record, error) {
	r := &record{folder, module, map[string]string{}, map[string]*ast.File{}, map[string]*types.Package{}, token.NewFileSet()}
	names, err := filepath.Glob(filepath.Join(folder, "*.txt"))
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		text, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		pkg := path.Join(append([]string{module}, strings.Split(strings.TrimSuffix(filepath.Base(name), ".txt"), ".")[1:]...)...)
		r.text[pkg] = strings.ReplaceAll(string(text), "\r", "")
		if r.syntax[pkg], err = parser.ParseFile(r.positions, name, text, parser.SkipObjectResolution); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// foreign lists what the record imports from other modules. The present
// packages may have ceased to.
func (r *record) foreign() (paths []string) {
	for _, file := range r.syntax {
		for _, spec := range file.Imports {
			if pkg := strings.Trim(spec.Path.Value, `"`); !within(r.module, pkg) {
				paths = append(paths, pkg)
			}
		}
	}
	return paths
}

type importer func(path string) (*types.Package, error)

func (i importer) Import(path string) (*types.Package, error) { return i(path) }

// check fills r.types. The module's own packages come from the record alone.
func (r *record) check(loaded map[string]*types.Package) error {
	config := types.Config{IgnoreFuncBodies: true}
	config.Importer = importer(func(pkg string) (checked *types.Package, err error) {
		switch {
		case !within(r.module, pkg):
			return loaded[pkg], nil
		case r.syntax[pkg] == nil:
			return nil, fmt.Errorf("%s is missing", r.fileName(pkg))
		case r.types[pkg] == nil:
			r.types[pkg], err = config.Check(pkg, r.positions, []*ast.File{r.syntax[pkg]}, nil)
		}
		return r.types[pkg], err
	})
	for pkg := range r.syntax {
		if _, err := config.Importer.Import(pkg); err != nil {
			return err
		}
	}
	return nil
}

func (r *record) write(text map[string]string) error {
	faults := []error{os.MkdirAll(r.folder, 0o755)}
	for pkg := range r.text {
		if text[pkg] == "" {
			faults = append(faults, os.Remove(r.fileName(pkg)))
		}
	}
	for pkg := range text {
		faults = append(faults, os.WriteFile(r.fileName(pkg), []byte(text[pkg]), 0o644))
	}
	return errors.Join(faults...)
}
