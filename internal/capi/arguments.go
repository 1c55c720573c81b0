package capi

// #include "bridge.h"
import "C"

import (
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"
)

const (
	maxText   = 64 << 10
	maxBody   = 64 << 20
	maxStruct = 4096
)

func bytesOf[T any](p *T) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(p)), unsafe.Sizeof(*p)) }

// arguments reads those of one call, and keeps the first thing wrong with them.
// After that its answers are zero values.
type arguments struct{ err error }

func (a *arguments) refuse(format string, args ...any) {
	if a.err == nil {
		a.err = fail(errArgument, format, args...)
	}
}

// need takes a pointer that may not be NULL.
func need[T any](a *arguments, name string, p *T) {
	if p == nil {
		a.refuse("%s is NULL", name)
	}
}

// result is need for where a number goes, which is 0 after a failure.
func result[T ~uint64 | ~uint32](a *arguments, name string, p *T) {
	if need(a, name, p); p != nil {
		*p = 0
	}
}

// sized returns the memory of a struct that starts with its size, which is that
// of the caller's header.
func sized[T any](a *arguments, name string, p *T) []byte {
	if need(a, name, p); p == nil {
		return nil
	}
	size := *(*uint32)(unsafe.Pointer(p))
	if uintptr(size) < firstSize(p) || size > maxStruct {
		a.refuse("the size field of %s is %d; set it to the struct's sizeof, which is %d here", name, size, unsafe.Sizeof(*p))
		return nil
	}
	return unsafe.Slice((*byte)(unsafe.Pointer(p)), size)
}

// read copies a struct in.
func read[T any](a *arguments, name string, p *T) (value T) {
	memory := sized(a, name, p)
	if slices.ContainsFunc(memory[copy(bytesOf(&value), memory):], func(b byte) bool { return b != 0 }) {
		a.refuse("%s sets a field that is newer than this library", name)
	}
	return value
}

// write copies a struct out to what sized returned. The size stays the caller's.
func write[T any](to []byte, value T) {
	clear(to[4+copy(to[4:], bytesOf(&value)[4:]):])
}

// writeAt is write for an array, whose first element gives the size of each.
func writeAt[T any](first []byte, i int, value T) {
	to := unsafe.Slice((*byte)(unsafe.Add(unsafe.Pointer(&first[0]), i*len(first))), len(first))
	copy(to, first[:4])
	write(to, value)
}

func (a *arguments) flags(name string, flags, known C.uint32_t) {
	if flags&^known != 0 {
		a.refuse("%s has the unknown flags %#x", name, flags&^known)
	}
}

// borrow returns the caller's own memory, which must not outlive the call.
func borrow[T any](a *arguments, name string, p *T, count C.size_t, limit int) []T {
	switch {
	case count == 0:
	case uint64(count) > uint64(limit):
		a.refuse("%s has a size of %d, and the limit is %d", name, count, limit)
	case p == nil:
		a.refuse("%s is NULL, with a size of %d", name, count)
	default:
		return unsafe.Slice(p, count)
	}
	return nil
}

func (a *arguments) body(name string, p C.in_data, size C.size_t) []byte {
	return borrow(a, name, (*byte)(p), size, maxBody)
}

// text copies a string, which is empty for NULL.
func (a *arguments) text(name string, p *C.char) string {
	if p == nil {
		return ""
	}
	n := 0
	for ; *(*byte)(unsafe.Add(unsafe.Pointer(p), n)) != 0; n++ {
		if n == maxText {
			a.refuse("%s is longer than %d bytes", name, maxText)
			return ""
		}
	}
	text := strings.Clone(unsafe.String((*byte)(unsafe.Pointer(p)), n))
	if !utf8.ValidString(text) {
		a.refuse("%s is not UTF-8", name)
	}
	return text
}

// A buffer is where the caller wants a copy.
type buffer struct {
	memory []byte
	size   *C.size_t
}

func (a *arguments) buffer(p unsafe.Pointer, capacity C.size_t, size *C.size_t) buffer {
	result(a, "size", size)
	return buffer{borrow(a, "buffer", (*byte)(p), min(capacity, maxBody), maxBody), size}
}

func fill[T string | []byte](b buffer, data T) error {
	if *b.size = C.size_t(len(data)); len(data) > len(b.memory) {
		return fail(errBuffer, "%d bytes do not fit in %d", len(data), len(b.memory))
	}
	copy(b.memory, data)
	return nil
}
