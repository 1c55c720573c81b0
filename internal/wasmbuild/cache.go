package wasmbuild

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// maxAge is how long a build is kept once a newer one has been made.
const maxAge = 7 * 24 * time.Hour

// A cache keeps the builds of one game, each followed by its SHA-256 so that a
// damaged file is built again.
type cache struct{ dir, game string }

func (c cache) file(key string) string { return filepath.Join(c.dir, c.game+"-"+key) }

func (c cache) get(key string) ([]byte, bool) {
	kept, err := os.ReadFile(c.file(key))
	if c.dir == "" || err != nil || len(kept) < sha256.Size {
		return nil, false
	}
	module := kept[:len(kept)-sha256.Size]
	sum := sha256.Sum256(module)
	return module, bytes.HasSuffix(kept, sum[:])
}

func (c cache) put(key string, module []byte) error {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	others, _ := os.ReadDir(c.dir)
	for _, other := range others {
		if info, err := other.Info(); err == nil && strings.HasPrefix(other.Name(), c.game+"-") && time.Since(info.ModTime()) > maxAge {
			_ = os.Remove(filepath.Join(c.dir, other.Name())) // it only takes up room
		}
	}
	sum := sha256.Sum256(module)
	return WriteFile(c.file(key), append(bytes.Clone(module), sum[:]...))
}

// WriteFile replaces a file in one step, so that a server which watches it
// never reads half of a module. It makes the file's folder if need be.
func WriteFile(name string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	if info, err := os.Lstat(name); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(name, content, 0o666) // a rename would replace the link or the device itself
	}
	partial, err := os.CreateTemp(filepath.Dir(name), ".evenstep-*")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	_, err = partial.Write(content)
	if err := errors.Join(err, partial.Chmod(0o644), partial.Close()); err != nil {
		return err
	}
	return Rename(partial.Name(), name)
}

// Rename is [os.Rename], but on Windows it tries for 2 s: there it fails while
// either file is open, as in a server or a virus scanner.
func Rename(from, to string) error {
	err := os.Rename(from, to)
	for tries := 40; err != nil && runtime.GOOS == "windows" && tries > 0; tries-- {
		time.Sleep(50 * time.Millisecond)
		err = os.Rename(from, to)
	}
	return err
}
