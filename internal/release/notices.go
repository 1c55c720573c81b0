package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const noticesFile = "THIRD-PARTY-NOTICES.txt"

// bundledPackages returns the npm packages that the pages' scripts may include.
func bundledPackages() (names []string, _ error) {
	for _, folder := range []string{"sdk/ts", "console/web", "examples/demo/web", "examples/starter/web"} {
		m, err := readManifest(folder)
		if err != nil {
			return nil, err
		}
		delete(m.Dependencies, "@evenstep/client")
		names = slices.AppendSeq(names, maps.Keys(m.Dependencies))
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

var licenceFile = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)`)

// notices returns the licences of all that a Go package links, and of some npm packages.
func (r *release) notices(ctx context.Context, env []string, pkg string, npm []string) ([]byte, error) {
	list, err := run(ctx, r.source, env, "go", "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}\t{{.Dir}}{{end}}{{end}}", pkg)
	if err != nil {
		return nil, err
	}
	// It has the same terms as Go, whose own some installations keep outside GOROOT.
	likeGo, err := run(ctx, r.source, env, "go", "list", "-f", "{{.Module.Dir}}", "golang.org/x/sys/cpu")
	if err != nil {
		return nil, err
	}
	parts := append(slices.Compact(slices.Sorted(strings.SplitSeq(list, "\n"))), "Go\t"+likeGo)
	for _, name := range npm {
		parts = append(parts, name+"\t"+filepath.Join("node_modules", name))
	}

	text := []byte("Evenstep includes this software, under these terms.\n")
	for _, part := range parts {
		name, dir, _ := strings.Cut(part, "\t")
		terms, err := termsOf(name, dir)
		if err != nil {
			return nil, err
		}
		text = fmt.Appendf(text, "\n%s\n%s\n%[1]s\n%[3]s", strings.Repeat("=", 78), name, terms)
	}
	return text, nil
}

func termsOf(name, dir string) (terms []byte, _ error) {
	if name == "@bufbuild/protobuf" {
		return protobufTerms(dir)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if licenceFile.MatchString(entry.Name()) && !entry.IsDir() && filepath.Ext(entry.Name()) != ".go" {
			text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if err != nil {
				return nil, err
			}
			terms = append(append(terms, '\n'), text...)
		}
	}
	if terms == nil {
		return nil, fmt.Errorf("%s has no licence file in %s", name, dir)
	}
	return terms, nil
}

var leadingComment = regexp.MustCompile(`\A(//.*\n)+`)

// That package has its two licences only at the tops of its files.
func protobufTerms(dir string) (terms []byte, _ error) {
	for _, name := range []string{"dist/esm/index.js", "dist/esm/wire/varint.js"} {
		text, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		header := leadingComment.Find(text)
		if header == nil {
			return nil, fmt.Errorf("%s in %s no longer starts with its licence", name, dir)
		}
		terms = append(append(terms, '\n'), header...)
	}
	return terms, nil
}
