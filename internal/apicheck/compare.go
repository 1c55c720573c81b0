package main

import (
	"fmt"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/mod/modfile"

	"github.com/evenstep/evenstep/internal/baseline"
)

// A constant that numbers a release or a format is there to change.
var newVersion = regexp.MustCompile(`^\w*Version: value changed`)

// holdGo holds the public packages of the module in root to api/go.
func holdGo(mode baseline.Mode, root string) error {
	goMod, err := os.ReadFile(filepath.Join(root, "go.mod"))
	if err != nil {
		return err
	}
	module := modfile.ModulePath(goMod)
	old, err := readRecord(filepath.Join(root, "api", "go"), module)
	if err != nil {
		return err
	}
	folders, err := publicFolders(root)
	if err != nil {
		return err
	}
	loaded, err := load(root, module, append(folders, old.foreign()...))
	if err != nil {
		return err
	}
	if err := old.check(loaded); err != nil {
		return fmt.Errorf("the record is damaged: %w", err)
	}
	before, now := describe(module, old.types), describe(module, loaded)
	text := now.text()
	breaks, additions := compare(before, now)
	if len(additions) == 0 && !maps.Equal(old.text, text) {
		additions = []string{"a change that apidiff does not name, such as to the order of fields"}
	}
	return mode.Settle("api/go", breaks, additions, func() error { return old.write(text) })
}

func compare(before, now *surface) (breaks, additions []string) {
	for path, old := range before.files {
		present := now.files[path]
		if present == nil {
			if isPublic(path) { // otherwise what led to it has changed, and is named
				breaks = append(breaks, path+": package removed")
			}
			continue
		}
		for _, change := range apidiff.Changes(old.pkg, present.pkg).Changes {
			name, isNew := strings.CutSuffix(change.Message, ": added")
			if object := present.pkg.Scope().Lookup(name); isNew && object != nil && present.declared[object] == "" {
				continue // in an internal package, and out of a game's reach
			}
			if said := path + ": " + change.Message; change.Compatible || newVersion.MatchString(change.Message) {
				additions = append(additions, said)
			} else {
				breaks = append(breaks, said)
			}
		}
		for name, was := range old.unseen {
			if is, found := present.unseen[name]; found && !slices.Equal(was, is) {
				breaks = append(breaks, fmt.Sprintf("%s: %s: changed from %s to %s", path, name, was, is))
			}
		}
	}
	for path := range now.files {
		if before.files[path] == nil {
			additions = append(additions, path+": package added")
		}
	}
	slices.Sort(breaks)
	slices.Sort(additions)
	return breaks, additions
}

func isPublic(path string) bool { return !strings.Contains(path+"/", "/internal/") }

// describe returns what a game can reach from the module's public packages.
func describe(module string, packages map[string]*types.Package) *surface {
	s := &surface{module: module, files: make(map[string]*file)}
	for _, path := range slices.Sorted(maps.Keys(packages)) {
		if !within(module, path) || !isPublic(path) {
			continue
		}
		f := s.file(packages[path])
		for _, name := range f.pkg.Scope().Names() {
			if object := f.pkg.Scope().Lookup(name); object.Exported() {
				s.declare(object)
			}
		}
	}
	return s
}
