package mapfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// files reads the files of one map, within the limits that they share.
type files struct {
	fsys     fs.FS // nil is the operating system's
	bytes    int64
	elements int
}

// read returns a file as UTF-8 with Unix line ends. It is never blank.
func (f *files) read(name string) ([]byte, error) {
	text, err := f.readRaw(name)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	if err == nil && len(bytes.TrimSpace(text)) == 0 {
		err = errors.New("the file is empty")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if bytes.ContainsRune(text, '\r') {
		text = []byte(strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(string(text)))
	}
	return text, nil
}

func (f *files) readRaw(name string) (text []byte, err error) {
	var file fs.File
	if f.fsys == nil {
		file, err = os.Open(name)
	} else {
		file, err = f.fsys.Open(name)
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err = io.ReadAll(io.LimitReader(file, maxBytes-f.bytes+1))
	if f.bytes += int64(len(text)); f.bytes > maxBytes {
		return nil, fmt.Errorf("a map and the files that it names may hold at most %d MiB", maxBytes>>20)
	}
	return text, err
}

// resolve returns the name of the file that the file from calls source.
func (f *files) resolve(from, source string) string {
	source = strings.ReplaceAll(source, `\`, "/")
	switch {
	case f.fsys != nil:
		return path.Join(path.Dir(from), source)
	case filepath.IsAbs(source):
		return source
	}
	return filepath.Join(filepath.Dir(from), source)
}

// parse reads a Tiled file of either syntax.
func (f *files) parse(name string, text []byte) (*element, error) {
	if bytes.TrimSpace(text)[0] == '{' {
		return parseJSON(f, name, text)
	}
	return parseXML(f, name, text)
}

func (f *files) newElement(kind string, at place, depth int) (*element, error) {
	if depth > maxDepth {
		return nil, at.errorf("elements are nested more than %d deep", maxDepth)
	}
	if f.elements++; f.elements > maxElements {
		return nil, at.errorf("the map has more than %d elements", maxElements)
	}
	return &element{place: at, kind: kind, attrs: map[string]string{}}, nil
}

type place struct {
	file string
	line int
}

func (p place) errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", p.file, p.line, fmt.Errorf(format, args...))
}
