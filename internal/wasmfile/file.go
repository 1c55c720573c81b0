// Package wasmfile rewrites WebAssembly binaries: smaller for a download, and
// metered for a host. It reads the part of the format that Go's compiler
// writes, refuses the rest, and leaves validation to the runtime.
// See https://webassembly.github.io/spec/core/binary/.
package wasmfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

const magic = "\x00asm\x01\x00\x00\x00"

// The ids of sections.
const (
	customs = iota
	types
	imports
	functions
	tables
	memories
	globals
	exports
	start
	elements
	code
	data
	sectionIDs
)

// A file holds the body of each section by its id, without the custom ones.
type file [sectionIDs][]byte

func parse(module []byte) (f file, err error) {
	rest, ok := bytes.CutPrefix(module, []byte(magic))
	if !ok {
		return f, errors.New("it is not WebAssembly")
	}
	r := reader{rest: rest}
	for last := byte(customs); r.more(); {
		id, body := r.byte(), r.sized()
		switch {
		case id == customs:
		case id <= last || id >= sectionIDs || id == start:
			r.refuse("an unexpected section (%d)", id)
		default:
			f[id], last = body, id
		}
	}
	return f, r.err
}

func (f *file) bytes() []byte {
	out := []byte(magic)
	for id, body := range f {
		if len(body) > 0 {
			out = appendSized(append(out, byte(id)), body)
		}
	}
	return out
}

// list returns a reader at the first item of a section, and their number.
func (f *file) list(id int) (*reader, int) {
	r := &reader{rest: f[id]}
	if !r.more() {
		return r, 0
	}
	return r, r.count()
}

// A reader yields zeros after its first error.
type reader struct {
	rest []byte
	err  error
}

func (r *reader) more() bool { return len(r.rest) > 0 }

func (r *reader) refuse(what string, args ...any) {
	if r.err == nil {
		r.rest, r.err = nil, fmt.Errorf("it has "+what, args...)
	}
}

// end returns the first error, which may be that bytes are left.
func (r *reader) end() error {
	if r.more() {
		r.refuse("stray bytes in a section")
	}
	return r.err
}

func (r *reader) take(n int) []byte {
	if n > len(r.rest) {
		r.refuse("a part that is cut short")
		return nil
	}
	taken := r.rest[:n:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) byte() byte {
	if b := r.take(1); len(b) == 1 {
		return b[0]
	}
	return 0
}

// index reads an unsigned number that fits an int on every machine.
func (r *reader) index() int {
	v, n := binary.Uvarint(r.rest)
	if n <= 0 || v >= 1<<31-1 {
		r.refuse("a malformed number")
		return 0
	}
	r.rest = r.rest[n:]
	return int(v)
}

func (r *reader) skipNumber() {
	for r.byte() >= 0x80 {
	}
}

// count reads the length of a list. The runtime allocates by such a length
// before it reads the list, so none may claim more than there is.
func (r *reader) count() int {
	n := r.index()
	if n > len(r.rest) {
		r.refuse("a part that is cut short")
		return 0
	}
	return n
}

func (r *reader) sized() []byte { return r.take(r.count()) }

// offset reads the head of an active segment of the first table or memory.
func (r *reader) offset() int {
	mode, op, at := r.byte(), r.byte(), r.index()
	if mode != 0 || op != opConst || r.byte() != opEnd {
		r.refuse("a segment of a form that Go does not write")
	}
	return at
}

// since returns what was read since rest was mark.
func (r *reader) since(mark []byte) []byte { return mark[:len(mark)-len(r.rest)] }

func appendIndex(out []byte, n int) []byte { return binary.AppendUvarint(out, uint64(n)) }

func appendSized(out, body []byte) []byte { return append(appendIndex(out, len(body)), body...) }

// appendConst appends an i32.const of a number that is not negative.
func appendConst(out []byte, n int) []byte {
	for out = append(out, opConst); n >= 0x40; n >>= 7 {
		out = append(out, byte(n)|0x80)
	}
	return append(out, byte(n))
}
