// Package shelf keeps the files of a replay store in a folder: their names, and
// writing them so that a crash leaves nothing half made under a final name.
package shelf

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/evenstep/evenstep/internal/wholefile"
)

// A Shelf is safe for concurrent use, also beside other processes.
type Shelf struct {
	Dir string
	// A call into a hanging disk cannot be cancelled and holds a thread, so
	// only so many may be under way.
	turns chan struct{}
}

// Open makes the folder if need be.
func Open(dir string) (*Shelf, error) {
	return &Shelf{dir, make(chan struct{}, 32)}, os.MkdirAll(dir, 0o750)
}

// Path returns where the file of that name is.
func (s *Shelf) Path(name string) string { return filepath.Join(s.Dir, filepath.FromSlash(name)) }

func (s *Shelf) turn(ctx context.Context, name string, do func(path string) error) error {
	if err := errors.Join(CheckName(name), context.Cause(ctx)); err != nil {
		return err
	}
	select {
	case s.turns <- struct{}{}:
		defer func() { <-s.turns }()
		return do(s.Path(name))
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Create starts a new file, which has the suffix Part until it is closed. Close
// then calls closed.
func (s *Shelf) Create(ctx context.Context, name string, closed func()) (io.WriteCloser, error) {
	p := &part{shelf: s, ctx: ctx, name: name, closed: closed}
	err := s.turn(ctx, name, func(path string) (err error) {
		if err = os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			return err
		}
		if p.file, err = os.OpenFile(path+Part, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640); err != nil {
			return err
		}
		if _, err = os.Lstat(path); err == nil {
			return errors.Join(&fs.PathError{Op: "create", Path: path, Err: fs.ErrExist}, p.file.Close(), os.Remove(path+Part))
		}
		p.locked = lock(p.file)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}

type part struct {
	shelf  *Shelf
	ctx    context.Context
	name   string
	file   *os.File
	locked bool
	closed func()
}

func (p *part) Write(b []byte) (n int, err error) {
	err = p.shelf.turn(p.ctx, p.name, func(string) (err error) {
		n, err = p.file.Write(b)
		return err
	})
	return n, err
}

func (p *part) Close() error {
	defer p.closed()
	path := p.shelf.Path(p.name)
	err := p.shelf.turn(p.ctx, p.name, func(string) error { return p.file.Sync() })
	if p.locked { // keep the lock until the name is final
		return errors.Join(err, os.Rename(path+Part, path), p.file.Close())
	}
	return errors.Join(err, p.file.Close(), os.Rename(path+Part, path))
}

// Adopt gives its final name to each file whose writer has died.
func (s *Shelf) Adopt() error {
	entries, err := os.ReadDir(s.Dir)
	for _, f := range entries {
		if !strings.HasSuffix(f.Name(), Part) {
			continue
		}
		// An empty file may be one whose writer has yet to lock it.
		if info, err := f.Info(); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
			continue
		}
		if path := s.Path(f.Name()); abandoned(path) {
			_ = os.Rename(path, strings.TrimSuffix(path, Part)) // it stays for the next try
		}
	}
	return err
}

// Put writes or replaces a file, all or nothing.
func (s *Shelf) Put(ctx context.Context, name string, data []byte) error {
	return s.turn(ctx, name, func(path string) error {
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			return err
		}
		return wholefile.Write(path, data, 0o640)
	})
}

// Get reads a file.
func (s *Shelf) Get(ctx context.Context, name string) (data []byte, err error) {
	err = s.turn(ctx, name, func(path string) (err error) {
		data, err = ReadFile(path)
		return err
	})
	return data, err
}

// Delete removes a file, if it is there.
func (s *Shelf) Delete(ctx context.Context, name string) error {
	if err := s.turn(ctx, name, os.Remove); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// MaxSize is the largest file that is read, in bytes.
const MaxSize = 256 << 20

// ReadAll reads up to MaxSize.
func ReadAll(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if len(data) > MaxSize {
		return nil, fmt.Errorf("the file is larger than the limit of %d bytes", MaxSize)
	}
	return data, err
}

// ReadFile reads up to MaxSize.
func ReadFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return ReadAll(f)
}

// Files returns the plain files of a subfolder, or with "" of the shelf itself.
func (s *Shelf) Files(sub string) ([]fs.FileInfo, error) {
	entries, err := os.ReadDir(s.Path(sub))
	if sub != "" && errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var files []fs.FileInfo
	for _, e := range entries {
		if info, err := e.Info(); err == nil && info.Mode().IsRegular() { // else it has just gone
			files = append(files, info)
		}
	}
	return files, err
}

// List returns the names of the finished files, but for modules.
func (s *Shelf) List() ([]string, error) {
	entries, err := os.ReadDir(s.Dir)
	var names []string
	for _, e := range entries {
		if name := e.Name(); !e.IsDir() && !strings.HasSuffix(name, Part) && !strings.HasSuffix(name, Draft) {
			names = append(names, name)
		}
	}
	return names, err
}
