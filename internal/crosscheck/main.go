// Crosscheck type-checks the module's packages for other machines, named as
// GOOS/GOARCH. Compiling them would also compile every dependency for each,
// which takes ten times as long.
package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/tools/go/packages"
)

func main() {
	failed := false
	for _, target := range os.Args[1:] {
		count, faults, err := check(".", target)
		if err != nil {
			faults = append(faults, err.Error())
		}
		fmt.Printf("%s: %d packages, %d faults\n", target, count, len(faults))
		for _, fault := range faults {
			fmt.Fprintln(os.Stderr, fault)
		}
		failed = failed || len(faults) > 0 || count == 0
	}
	if failed {
		os.Exit(1)
	}
}

func check(dir, target string) (count int, faults []string, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return 0, nil, err
	}
	goos, goarch, _ := strings.Cut(target, "/")
	ours, err := packages.Load(&packages.Config{
		Dir: dir, Mode: packages.LoadAllSyntax &^ packages.NeedTypesInfo,
		Env: append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch),
		ParseFile: func(files *token.FileSet, name string, src []byte) (*ast.File, error) {
			file, err := parser.ParseFile(files, name, src, parser.SkipObjectResolution)
			if file != nil && !strings.HasPrefix(name, dir+string(filepath.Separator)) {
				dropBodies(file)
			}
			return file, err
		},
	}, "./...")
	// A dependency's own errors come of the dropped bodies.
	for _, p := range ours {
		for _, fault := range p.Errors {
			faults = append(faults, fault.Error())
		}
	}
	return len(ours), faults, err
}

func dropBodies(file *ast.File) {
	for _, decl := range file.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok {
			fn.Body = nil
		}
	}
}
