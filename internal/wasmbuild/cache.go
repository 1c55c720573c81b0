package wasmbuild

import (
	"bytes"
	"crypto/sha256"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/evenstep/evenstep/internal/wholefile"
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
	if err := wholefile.Write(name, content, 0o644); err != nil {
		return err
	}
	return os.Chmod(name, 0o644) // whatever the umask: another user's server may read it
}
