package gen

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/evenstep/evenstep/internal/shipped"
	_ "github.com/evenstep/evenstep/proto" // fills shipped
)

const (
	systemPackage = "evenstep"
	systemFolder  = "evenstep/"
	optionsFile   = systemFolder + "options.proto"
)

// builtIn supplies the files that need no copy on disk.
var builtIn = protocompile.WithStandardImports(protocompile.ResolverFunc(func(name string) (protocompile.SearchResult, error) {
	if name != optionsFile {
		return protocompile.SearchResult{}, fs.ErrNotExist
	}
	file, err := shipped.Schemas.Open(name)
	return protocompile.SearchResult{Source: file}, err
}))

// A schema is a folder of .proto files that compiled and passed validation.
type schema struct {
	dir      string
	system   bool
	files    []protoreflect.FileDescriptor // sorted by path
	messages []*message                    // those with an id, in source order

	version    uint32
	roomBudget *RoomBudget
	errors     []Error // in source order
}

func compile(ctx context.Context, dir string, system bool) (*schema, error) {
	names, err := findSources(dir)
	if err != nil {
		return nil, err
	}
	r := &report{dir: dir}
	sources := make(map[string][]byte, len(names))
	for _, name := range names {
		text, err := os.ReadFile(filepath.Join(dir, filepath.FromSlash(name)))
		if err != nil {
			return nil, err
		}
		sources[name] = normalize(r, name, text)
	}
	if err := r.err(); err != nil {
		return nil, err
	}

	collect := func(err reporter.ErrorWithPos) error {
		p := err.GetPosition()
		at := position{p.Filename, max(p.Line, 1), max(p.Col, 1)}
		// The parser follows a bad token with complaints that add nothing.
		if !slices.ContainsFunc(r.problems, func(earlier problem) bool { return earlier.at == at }) {
			r.add(at, "%s", advise(err.Unwrap().Error()))
		}
		return nil
	}
	compiler := protocompile.Compiler{
		Resolver: protocompile.ResolverFunc(func(name string) (protocompile.SearchResult, error) {
			if text, ok := sources[name]; ok {
				return protocompile.SearchResult{Source: bytes.NewReader(text)}, nil
			}
			if found, err := builtIn.FindFileByPath(name); err == nil {
				return found, nil
			}
			return protocompile.SearchResult{}, missingImport(dir, name, names)
		}),
		SourceInfoMode: protocompile.SourceInfoStandard,
		Reporter:       reporter.NewReporter(collect, nil),
	}
	files, err := compiler.Compile(ctx, names...)
	// A missing import is returned instead of reported.
	if positioned, ok := errors.AsType[reporter.ErrorWithPos](err); ok {
		_ = collect(positioned)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		if problems := r.err(); problems != nil {
			return nil, problems
		}
		return nil, err
	}

	s := &schema{dir: dir, system: system}
	for _, f := range files {
		s.files = append(s.files, f)
	}
	s.validate(r)
	return s, r.err()
}

func missingImport(dir, name string, names []string) error {
	for _, other := range append([]string{optionsFile}, names...) {
		if strings.EqualFold(path.Base(other), path.Base(strings.ReplaceAll(name, `\`, "/"))) {
			return fmt.Errorf("cannot import %q; imports are relative to %s, so write %q", name, dir, other)
		}
	}
	return fmt.Errorf("cannot import %q; put that file under %s", name, dir)
}

// advise adds the remedy to those of the compiler's messages that lack one.
func advise(text string) string {
	switch {
	case text == "invalid character":
		return text + "; outside comments and strings use only ASCII, with no full-width punctuation or spaces"
	case strings.Contains(text, "unknown extension evenstep."):
		return text + `; import "` + optionsFile + `", which has id, class, rate and codec among others`
	case strings.Contains(text, "unknown extension"):
		return text + "; import the file that declares it, and give its package, as in (evenstep.id)"
	case strings.Contains(text, "unknown type"):
		return text + "; check its spelling and import the file that declares it"
	}
	return text
}

// outputStem returns the path, without extension and relative to an output
// folder, from which the files generated for f take their names.
func (s *schema) outputStem(f protoreflect.FileDescriptor) string {
	return s.outputName(strings.TrimSuffix(f.Path(), ".proto"))
}

// outputName drops the folder that the system's files have only to keep their
// names apart from a game's in protobuf's global registry.
func (s *schema) outputName(name string) string {
	if s.system {
		return strings.TrimPrefix(name, systemFolder)
	}
	return name
}
