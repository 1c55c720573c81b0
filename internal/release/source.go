package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"
)

type checkoutFile string

func (f checkoutFile) Path() string                 { return string(f) }
func (f checkoutFile) Lstat() (os.FileInfo, error)  { return os.Lstat(string(f)) }
func (f checkoutFile) Open() (io.ReadCloser, error) { return os.Open(string(f)) }

// unpackModule passes the files that git does not ignore through a module's zip,
// as a proxy would. All is built from the result, which shows that it is valid and whole.
func (r *release) unpackModule(ctx context.Context) error {
	list, err := run(ctx, ".", nil, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--deduplicate")
	if err != nil {
		return err
	}
	var files []zip.File
	for name := range strings.SplitSeq(strings.TrimSuffix(list, "\x00"), "\x00") {
		if _, err := os.Lstat(name); !errors.Is(err, os.ErrNotExist) {
			files = append(files, checkoutFile(name))
		}
	}
	if changed, err := run(ctx, ".", nil, "git", "status", "--porcelain"); err == nil && changed != "" {
		fmt.Fprintln(os.Stderr, "warning: the packages include changes that are not committed")
	}
	packed, err := os.Create(filepath.Join(r.scratch, "module.zip"))
	if err != nil {
		return err
	}
	version := module.Version{Path: ourModule, Version: r.version}
	if err := errors.Join(zip.Create(packed, version, files), packed.Close()); err != nil {
		return err
	}
	r.source = filepath.Join(r.scratch, "source")
	return zip.Unzip(r.source, version, packed.Name())
}
