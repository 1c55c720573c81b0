package capi

// #include "bridge.h"
import "C"

import "unsafe"

// An arena is C memory for what the library gives out. Used in the same way on
// every frame, it soon stops allocating.
type arena struct {
	blocks []unsafe.Pointer
	last   []byte // the newest block
	free   []byte // its unused end
}

const (
	minBlock = 256
	// maxKept is the largest block that outlives a reset in which it was mostly unused.
	maxKept = 1 << 20
)

// nothing is where empty bytes point.
var nothing = (*C.char)(C.calloc(1, 1))

// take returns n bytes, aligned for any of the header's types.
func (a *arena) take(n int) []byte {
	padded := (n + 7) &^ 7
	if padded > len(a.free) {
		size := max(padded, minBlock, 2*len(a.last))
		block := C.malloc(C.size_t(size))
		a.blocks, a.last = append(a.blocks, block), unsafe.Slice((*byte)(block), size)
		a.free = a.last
	}
	taken := a.free[:n]
	a.free = a.free[padded:]
	return taken
}

// reset ends all that was taken.
func (a *arena) reset() {
	switch {
	case len(a.last) > maxKept && len(a.free) > len(a.last)/8*7:
		a.release()
	case len(a.blocks) > 0:
		older := len(a.blocks) - 1
		for _, block := range a.blocks[:older] {
			C.free(block)
		}
		a.blocks, a.free = append(a.blocks[:0], a.blocks[older]), a.last
	}
}

func (a *arena) release() {
	for _, block := range a.blocks {
		C.free(block)
	}
	*a = arena{}
}

func put[T string | []byte](a *arena, data T) C.evenstep_bytes {
	if len(data) == 0 {
		return C.evenstep_bytes{data: nothing}
	}
	to := a.take(len(data) + 1)
	to[copy(to, data)] = 0
	return C.evenstep_bytes{data: (*C.char)(unsafe.Pointer(&to[0])), size: C.size_t(len(data))}
}

// array zeroes its memory: the collector looks at what a pointer overwrites.
func array[T any](a *arena, n int) []T {
	if n == 0 {
		return nil
	}
	var one T
	memory := a.take(n * int(unsafe.Sizeof(one)))
	clear(memory)
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), n)
}
