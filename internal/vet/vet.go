// Package vet finds code that would make a simulation give different results
// on different machines, or after a rollback. It is `evenstep vet`.
package vet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/token"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/packages"
)

// maxLoadErrors is how many compiler errors are shown; later ones tend to be
// echoes of the first.
const maxLoadErrors = 10

// trusted packages ask the CPU what it can do, but compute a published function
// whatever the answer. Neither they nor their imports are searched.
var trusted = map[string]bool{"github.com/zeebo/xxh3": true, "github.com/cespare/xxhash/v2": true}

// Config says what to check.
type Config struct {
	Dir      string   // where the go command runs; empty is the current folder
	Tags     string   // build tags, separated by commas
	Patterns []string // as the go command takes them
}

// A Finding is one line that breaks one rule.
type Finding struct {
	Position token.Position
	Rule     string
	Message  string
	// Imports leads from a package that was named to the one that holds the
	// line. It is empty when they are the same.
	Imports []string
}

// Check checks the packages that the patterns match and all that they import,
// apart from the standard library, whose use is judged where it is called.
// Findings are in order of file and line.
func Check(ctx context.Context, config Config) ([]Finding, error) {
	named, err := load(ctx, config)
	if err != nil {
		return nil, err
	}
	checked, chains := withImports(named)
	graph, err := checker.Analyze([]*analysis.Analyzer{determinism}, checked, nil)
	if err != nil {
		return nil, err
	}
	var findings []Finding
	for _, action := range graph.Roots {
		if action.Err != nil {
			return nil, fmt.Errorf("checking %s: %w", action.Package.PkgPath, action.Err)
		}
		for _, d := range action.Diagnostics {
			f := Finding{Position: action.Package.Fset.Position(d.Pos), Rule: d.Category, Message: d.Message}
			if chain := chains[action.Package]; len(chain) > 1 {
				f.Imports = chain
			}
			findings = append(findings, f)
		}
	}
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Position.Filename, b.Position.Filename), cmp.Compare(a.Position.Offset, b.Position.Offset))
	})
	return findings, nil
}

func load(ctx context.Context, config Config) ([]*packages.Package, error) {
	how := packages.Config{Context: ctx, Dir: config.Dir, Mode: packages.NeedName}
	if config.Tags != "" {
		how.BuildFlags = []string{"-tags=" + config.Tags}
	}
	// The go command only warns of a pattern that matches nothing, and a typo
	// must not pass for a clean bill of health.
	for _, pattern := range config.Patterns {
		matched, err := packages.Load(&how, pattern)
		if err != nil {
			return nil, fmt.Errorf("cannot load %s (vet needs the go command and a Go module): %s", pattern, strings.TrimSpace(err.Error()))
		}
		if len(matched) == 0 {
			return nil, fmt.Errorf("%s matches no packages; run vet inside the module that holds them", pattern)
		}
	}
	how.Mode = packages.LoadAllSyntax | packages.NeedModule
	named, err := packages.Load(&how, config.Patterns...)
	if err != nil {
		return nil, fmt.Errorf("cannot load the packages: %w", err)
	}
	var problems []string
	for pkg := range packages.Postorder(named) {
		for _, e := range pkg.Errors {
			problems = append(problems, strings.TrimPrefix(e.Error(), "-: "))
		}
	}
	if len(problems) > 0 {
		return nil, errors.New("cannot check packages that are missing or do not compile:\n\t" +
			strings.Join(problems[:min(len(problems), maxLoadErrors)], "\n\t"))
	}
	return named, nil
}

// withImports returns the packages to check, and for each a shortest chain of
// imports that leads to it.
func withImports(named []*packages.Package) ([]*packages.Package, map[*packages.Package][]string) {
	queue := slices.Clone(named)
	chains := map[*packages.Package][]string{}
	for _, pkg := range named {
		chains[pkg] = []string{pkg.PkgPath}
	}
	for i := 0; i < len(queue); i++ {
		pkg := queue[i]
		allowed := readAllowances(pkg.Fset, pkg.Syntax)
		for _, file := range pkg.Syntax {
			for _, spec := range file.Imports {
				path, _ := strconv.Unquote(spec.Path.Value) // it compiled
				next := pkg.Imports[path]
				if next == nil || isStandard(next) || trusted[next.PkgPath] || chains[next] != nil || allowed.covers(spec.Pos()) {
					continue
				}
				chains[next] = append(slices.Clone(chains[pkg]), next.PkgPath)
				queue = append(queue, next)
			}
		}
	}
	return queue, chains
}

func isStandard(pkg *packages.Package) bool {
	first, _, _ := strings.Cut(pkg.PkgPath, "/")
	return pkg.Module == nil && !strings.Contains(first, ".")
}
