package check

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/evenstep/evenstep/internal/check/contract"
	"github.com/evenstep/evenstep/internal/gen"
)

// gitPrefix marks a revision that a file or folder of the same name would hide.
const gitPrefix = "git:"

// A baseline is the older state of a schema.
type baseline struct {
	contract *contract.Contract // nil if there is none
	name     string             // what it is, or why there is none
}

func loadBaseline(ctx context.Context, c Config) (baseline, error) {
	if c.Against == "" {
		lock, err := contract.ReadLock(c.lockPath(), c.lockPath())
		if errors.Is(err, fs.ErrNotExist) {
			return baseline{name: "there is no " + c.lockPath() + "; make it with --write-lock, or give --against"}, nil
		}
		return baseline{lock, c.lockPath()}, err
	}
	if revision, ok := strings.CutPrefix(c.Against, gitPrefix); ok {
		return loadRevision(ctx, c, revision)
	}
	var old *contract.Contract
	info, err := os.Stat(c.Against)
	switch {
	case err != nil:
		b, err := loadRevision(ctx, c, c.Against)
		if errors.Is(err, errNoRevision) {
			err = fmt.Errorf("there is no folder or lock file %q, and %w", c.Against, err)
		}
		return b, err
	case info.IsDir():
		old, err = loadFolder(ctx, c.Against, c.Against, c.System)
	case filepath.Ext(c.Against) == ".proto":
		err = fmt.Errorf("%s is one file of a schema; name the folder that holds it", c.Against)
	default:
		old, err = contract.ReadLock(c.Against, c.Against)
	}
	return baseline{old, c.Against}, err
}

// loadFolder compiles the schema in dir, which findings and errors call name.
func loadFolder(ctx context.Context, dir, name string, system bool) (*contract.Contract, error) {
	schema, err := gen.Compile(ctx, dir, system)
	if err != nil {
		return nil, fmt.Errorf("cannot read the old schema: %s", strings.ReplaceAll(err.Error(), dir, name))
	}
	schema.Dir = name
	old := contract.Of(schema)
	lock, err := contract.ReadLock(filepath.Join(dir, contract.LockName), filepath.Join(name, contract.LockName))
	switch {
	case err == nil:
		old.Inherit(lock)
	case !errors.Is(err, fs.ErrNotExist):
		return nil, err
	}
	return old, nil
}

func loadRevision(ctx context.Context, c Config, revision string) (baseline, error) {
	scratch, err := os.MkdirTemp("", "evenstep-check-")
	if err != nil {
		return baseline{}, err
	}
	defer os.RemoveAll(scratch)
	sources, err := export(ctx, c.Dir, revision, scratch)
	if err != nil {
		return baseline{}, err
	}
	if sources == 0 {
		return baseline{name: fmt.Sprintf("%s has no .proto files in the revision %s", c.Dir, revision)}, nil
	}
	old, err := loadFolder(ctx, scratch, revision+":"+filepath.Clean(c.Dir), c.System)
	return baseline{old, "the revision " + revision}, err
}
