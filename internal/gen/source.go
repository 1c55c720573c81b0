package gen

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// walk calls visit with the slash-separated name of each file under dir whose
// extension is ext. It leaves out hidden files and installed packages, which
// carry schemas and generated code that are not the user's.
func walk(dir, ext string, visit func(name string) error) error {
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("reading %s: %w", dir, err)
		}
		foreign := name != "." && (strings.HasPrefix(d.Name(), ".") || d.Name() == "node_modules" || d.Name() == "vendor")
		switch {
		case foreign && d.IsDir():
			return fs.SkipDir
		case foreign || d.IsDir() || path.Ext(name) != ext:
			return nil
		}
		return visit(name)
	})
}

// findSources returns the names of the schema files under dir, sorted.
func findSources(dir string) ([]string, error) {
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s does not exist; name the folder that holds your .proto files", dir)
	case err != nil:
		return nil, err
	case !info.IsDir():
		return nil, fmt.Errorf("%s is a file; name the folder that holds your .proto files", dir)
	}
	var names []string
	err = walk(dir, ".proto", func(name string) error {
		// A copy of a built-in file is there for an editor or for protoc.
		if _, err := builtIn.FindFileByPath(name); err != nil {
			names = append(names, name)
		}
		return nil
	})
	if err == nil && len(names) == 0 {
		err = fmt.Errorf("there are no .proto files under %s; name the folder that holds them", dir)
	}
	return names, err
}

const byteOrderMark = "\uFEFF"

// Strings are matched so that a "//" inside one starts no comment.
var commentOrString = regexp.MustCompile(`//.*|/\*(?s:.*?)\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`)

// normalize returns a file as UTF-8 with LF line ends, so that how an editor
// saved it changes nothing in the output. Comments in a legacy encoding lose
// their text; anywhere else a guess could change the meaning, so it is a problem.
func normalize(r *report, name string, text []byte) []byte {
	switch {
	case bytes.HasPrefix(text, []byte{0xFF, 0xFE}):
		text = fromUTF16(text, binary.LittleEndian)
	case bytes.HasPrefix(text, []byte{0xFE, 0xFF}):
		text = fromUTF16(text, binary.BigEndian)
	}
	text = bytes.TrimLeft(text, byteOrderMark)
	text = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)))
	text = commentOrString.ReplaceAllFunc(text, func(token []byte) []byte {
		if token[0] != '/' {
			return token
		}
		// Comments are copied into Go source, which allows neither of these.
		return bytes.ReplaceAll(bytes.ToValidUTF8(token, []byte("?")), []byte(byteOrderMark), nil)
	})

	at := position{name, 1, 1}
	for rest := text; len(rest) > 0; at.column++ {
		c, size := utf8.DecodeRune(rest)
		if c == 0 || c == utf8.RuneError && size == 1 {
			r.add(at, "this is not UTF-8 text; save the file as UTF-8")
			break
		}
		if c == '\n' {
			at.line, at.column = at.line+1, 0
		}
		rest = rest[size:]
	}
	return text
}

func fromUTF16(text []byte, order binary.ByteOrder) []byte {
	units := make([]uint16, len(text)/2)
	for i := range units {
		units[i] = order.Uint16(text[2*i:])
	}
	return []byte(string(utf16.Decode(units)))
}
