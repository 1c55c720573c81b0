// Package wholefile writes a file that is never seen, or left, half written.
package wholefile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

// Draft ends the name of a file that is being written, which begins with a dot.
// A crash can leave one behind.
const Draft = ".draft"

// Write creates or replaces a file in one step, with perm less the umask. After
// an error the old file is as it was.
func Write(path string, data []byte, perm fs.FileMode) error {
	draft := filepath.Join(filepath.Dir(path), "."+rand.Text()+Draft)
	f, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	defer os.Remove(draft)
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return Rename(draft, path)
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
