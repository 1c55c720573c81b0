package gen

import (
	"cmp"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

// A goTarget is where the Go code of one schema file goes.
type goTarget struct {
	stem        string // the file, relative to the output folder and without ".pb.go"
	importPath  string
	packageName string
}

// goTargets places each schema file, by path. The output folder mirrors the
// schema folder. Inside a module the import path follows from the place, even
// against go_package, because no other would compile.
func goTargets(s *schema, out string) (map[string]goTarget, error) {
	out, err := filepath.Abs(out)
	if err != nil {
		return nil, err
	}
	declaredNames := map[string]map[string]string{} // folder → package name → import path
	for _, f := range s.files {
		folder := path.Dir(s.outputStem(f))
		if declaredNames[folder] == nil {
			declaredNames[folder] = map[string]string{}
		}
		if importPath, name := declaredGoPackage(f); name != "" {
			declaredNames[folder][name] = importPath
		}
	}

	targets := map[string]goTarget{}
	for _, f := range s.files {
		folder := path.Dir(s.outputStem(f))
		declaredPath, declaredName := declaredGoPackage(f)
		if siblings := declaredNames[folder]; len(siblings) > 1 {
			// A folder holds only one Go package.
			folder = path.Join(folder, declaredName)
		} else {
			for name, importPath := range siblings {
				declaredPath, declaredName = importPath, name
			}
		}
		dir := filepath.Join(out, filepath.FromSlash(folder))
		if !strings.Contains(declaredPath, "/") || strings.HasPrefix(declaredPath, ".") {
			declaredPath = "" // such as "./;pb", which gives only a name
		}
		targets[f.Path()] = goTarget{
			stem:        path.Join(folder, unconstrained(path.Base(s.outputStem(f)))),
			importPath:  cmp.Or(moduleImportPath(dir), declaredPath, path.Join(goName(filepath.Base(out)), folder)),
			packageName: cmp.Or(handWrittenPackage(dir), declaredName, goName(filepath.Base(dir))),
		}
	}
	return targets, nil
}

// declaredGoPackage splits f's go_package option.
func declaredGoPackage(f protoreflect.FileDescriptor) (importPath, name string) {
	options, _ := f.Options().(*descriptorpb.FileOptions)
	importPath, name, _ = strings.Cut(options.GetGoPackage(), ";")
	if name = cmp.Or(name, path.Base(importPath)); strings.Trim(name, "./") == "" {
		return importPath, ""
	}
	return importPath, goName(name)
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// goName makes an importable package name of a folder's name.
func goName(name string) string {
	name = strings.Trim(notInName.ReplaceAllString(name, "_"), "_")
	if !token.IsIdentifier(name) || name == "main" || name == "init" {
		return "pb" + name
	}
	return name
}

var moduleLine = regexp.MustCompile(`(?m)^\s*module\s+"?([^\s"]+)`)

// moduleImportPath returns the import path of the absolute folder dir, which
// need not exist, or "" outside a module.
func moduleImportPath(dir string) string {
	if text, err := os.ReadFile(filepath.Join(dir, "go.mod")); err == nil {
		if match := moduleLine.FindSubmatch(text); match != nil {
			return string(match[1])
		}
	}
	if parent := filepath.Dir(dir); parent != dir {
		if above := moduleImportPath(parent); above != "" {
			return above + "/" + filepath.Base(dir)
		}
	}
	return ""
}

// handWrittenPackage returns the package that generated code must join in dir, or "".
func handWrittenPackage(dir string) string {
	entries, _ := os.ReadDir(dir) // the folder may not exist yet
	for _, entry := range entries {
		name := entry.Name()
		if filepath.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			continue
		}
		if built, _ := build.Default.MatchFile(dir, name); !built {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, name), nil, parser.PackageClauseOnly|parser.ParseComments)
		if err == nil && !ast.IsGenerated(file) {
			return file.Name.Name
		}
	}
	return ""
}

// unconstrained renames a file that Go would build only on some platforms, or
// on none, because of its name: shop_ios, _draft.
func unconstrained(stem string) string {
	nowhere := build.Context{OpenFile: func(string) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader("package p")), nil
	}}
	if built, _ := nowhere.MatchFile("", stem+".pb.go"); built {
		return stem
	}
	return strings.TrimLeft(strings.ReplaceAll(stem, ".", "_")+"_proto", "_")
}
