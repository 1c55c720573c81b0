package devloop

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evenstep/evenstep/internal/wasmbuild"
)

type digest [sha256.Size]byte

// maxHashed is the size above which a file is known by its size and time.
const maxHashed = 16 << 20

// hashFiles takes a file that cannot be read for one that is not there.
func hashFiles(names []string) digest {
	sum := sha256.New()
	for _, name := range names {
		info, err := os.Stat(name)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		fmt.Fprintf(sum, "%q %d\n", name, info.Size())
		if info.Size() > maxHashed {
			fmt.Fprintln(sum, info.ModTime().UnixNano())
		} else if file, err := os.Open(name); err == nil {
			_, _ = io.Copy(sum, file) // half a file differs from the whole, so it is read again
			_ = file.Close()
		}
	}
	return digest(sum.Sum(nil))
}

func hashTimes(names []string) digest {
	sum := sha256.New()
	for _, name := range names {
		if info, err := os.Stat(name); err == nil {
			fmt.Fprintln(sum, info.ModTime().UnixNano())
		}
	}
	return digest(sum.Sum(nil))
}

func within(dir, name string) bool {
	rest, err := filepath.Rel(dir, name)
	return err == nil && filepath.IsLocal(rest)
}

// public is the folder that the server serves, or "".
func (c Config) public() string {
	if c.Web == "" {
		return ""
	}
	return c.path(c.Web, "public")
}

// ignores is true of hidden files, editors' own, and what the user named.
func (c Config) ignores(name string) bool {
	base := filepath.Base(name)
	return name != c.Dir && (strings.HasPrefix(base, ".") || strings.HasPrefix(base, "#") || strings.HasSuffix(base, "~") ||
		base == "node_modules" || slices.ContainsFunc(c.Ignore, func(folder string) bool { return c.path(folder) == name }))
}

// filesUnder lists the files that end in suffix, without the public folder unless that is dir.
func (c Config) filesUnder(dir, suffix string) (names []string) {
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == dir: // what vanishes brings another event
		case entry.IsDir() && (c.ignores(name) || name == c.public()):
			return fs.SkipDir
		case !entry.IsDir() && !c.ignores(name) && strings.HasSuffix(name, suffix):
			names = append(names, name)
		}
		return nil
	})
	return names
}

func (c Config) publicFiles() digest { return hashFiles(c.filesUnder(c.public(), "")) }

// A goPackage is what `go list` says of one.
type goPackage struct {
	ImportPath, Dir  string
	Deps, EmbedFiles []string
}

// listPackages returns those of the project that the server or the simulation needs.
func (b *builder) listPackages(ctx context.Context) (local []goPackage, _ error) {
	// In a whole path, Go would take "@" for a version and "..." for a wildcard.
	out, err := output(ctx, command(b.Dir, "go", "list", "-e", "-deps", "-buildvcs=false", "-json=ImportPath,Dir,Deps,EmbedFiles",
		"./"+filepath.ToSlash(b.Server), "./"+filepath.ToSlash(cmp.Or(b.Sim, b.Server))))
	if errors.Is(err, exec.ErrNotFound) {
		return nil, wasmbuild.ErrNoGo
	} else if err != nil {
		return nil, explain("Go cannot read the project", err)
	}
	b.embedded = map[string]bool{}
	for stream := json.NewDecoder(bytes.NewReader(out)); stream.More(); {
		var p goPackage
		if err := stream.Decode(&p); err != nil {
			return nil, err
		}
		if !within(b.Dir, p.Dir) {
			continue
		}
		for _, name := range p.EmbedFiles {
			b.embedded[filepath.Dir(filepath.Join(p.Dir, name))] = true
		}
		local = append(local, p)
	}
	return local, nil
}

// sourceOf lists the project's files that the package in a folder is built from.
func (c Config) sourceOf(packages []goPackage, folder string) []string {
	names := []string{c.path("go.mod"), c.path("go.sum"), c.path("go.work")}
	var needs []string
	for _, p := range packages {
		if p.Dir == c.path(folder) {
			needs = append(p.Deps, p.ImportPath)
		}
	}
	for _, p := range packages {
		if !slices.Contains(needs, p.ImportPath) {
			continue
		}
		// Not Go's own list, which lacks the files of other platforms and those that do not parse.
		entries, _ := os.ReadDir(p.Dir)
		for _, entry := range entries {
			if name := filepath.Join(p.Dir, entry.Name()); isGoSource(name) && !c.ignores(name) {
				names = append(names, name)
			}
		}
		for _, name := range p.EmbedFiles {
			// Under dev, the server reads the public folder from disk.
			if name = filepath.Join(p.Dir, name); !within(c.public(), name) {
				names = append(names, name)
			}
		}
	}
	return names
}

func isGoSource(name string) bool {
	return slices.Contains([]string{".go", ".s", ".c", ".h"}, filepath.Ext(name)) && !strings.HasSuffix(name, "_test.go")
}
