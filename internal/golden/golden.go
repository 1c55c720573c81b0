// Package golden gives tests what earlier releases wrote, from files in their
// testdata. With -update it adds what is missing, and never changes what is
// there. docs/formats.md has the rule.
package golden

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

var update = flag.Bool("update", false, "add the golden files and lines that are missing")

const rule = "see docs/formats.md"

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// read returns "" for a file that -update is to make.
func read(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if errors.Is(err, fs.ErrNotExist) && !*update {
		t.Fatalf("testdata/%s is missing; for a new format, add it with -update", name)
	} else if !errors.Is(err, fs.ErrNotExist) {
		check(t, err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n") // as git may check it out
}

func extend(t testing.TB, name, text string) {
	t.Helper()
	check(t, os.MkdirAll("testdata", 0o777))
	file, err := os.OpenFile(filepath.Join("testdata", name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	check(t, err)
	_, err = file.WriteString(text)
	check(t, errors.Join(err, file.Close()))
}

// File returns a text file. write runs only to make one that is missing.
func File(t testing.TB, name string, write func() []byte) []byte {
	t.Helper()
	text := read(t, name)
	if text == "" && *update {
		text = string(write())
		extend(t, name, text)
	}
	return []byte(text)
}

// Value is File for what a test has gathered, which is kept as JSON.
func Value[T any](t testing.TB, name string, write func() T) (value T) {
	t.Helper()
	check(t, json.Unmarshal(File(t, name, func() []byte {
		text, err := json.MarshalIndent(write(), "", "  ")
		check(t, err)
		return append(text, '\n')
	}), &value))
	return value
}

// Bytes are kept in JSON as they are if they are text, and else as "hex:…".
type Bytes []byte

// MarshalText implements encoding.TextMarshaler.
func (b Bytes) MarshalText() ([]byte, error) {
	binary := func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }
	if text := string(b); utf8.ValidString(text) && !strings.ContainsFunc(text, binary) && !strings.HasPrefix(text, "hex:") {
		return b, nil
	}
	return hex.AppendEncode([]byte("hex:"), b), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *Bytes) UnmarshalText(text []byte) (err error) {
	*b = Bytes(string(text))
	if digits, ok := strings.CutPrefix(string(text), "hex:"); ok {
		*b, err = hex.DecodeString(digits)
	}
	return err
}

// Folder is File for all that write leaves in a folder. It returns a copy that
// the test may change.
func Folder(t testing.TB, name string, write func(dir string)) string {
	t.Helper()
	files := Value(t, name, func() map[string]Bytes {
		dir, files := t.TempDir(), map[string]Bytes{}
		write(dir)
		check(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				files[path], err = os.ReadFile(filepath.Join(dir, path))
			}
			return err
		}))
		return files
	})
	dir := t.TempDir()
	for path, content := range files {
		path = filepath.Join(dir, path)
		check(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600)))
	}
	return dir
}
