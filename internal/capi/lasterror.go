package capi

/*
#include "bridge.h"

// It has a fixed size, so that a thread's end has nothing to free.
typedef struct {
	evenstep_error error;
	uint64_t room[704];
} last_error;

static _Thread_local last_error last;
static last_error *this_threads_error(void) { return &last; }
*/
import "C"

import (
	"maps"
	"slices"
	"strings"
)

// With the pairs that point at them and their padding, these fit in room.
const (
	maxMessage   = 1792
	maxKey       = 256
	maxArguments = 16
	maxName      = 32
	maxValue     = 96
)

// A call from C keeps its thread until it returns, so this is the caller's.
func lastError() *C.evenstep_error { return &C.this_threads_error().error }

func remember(f fault) {
	cut := func(text string, limit int) string {
		if len(text) > limit {
			return strings.ToValidUTF8(text[:limit], "")
		}
		return text
	}
	arguments := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(f.arguments))[:min(len(f.arguments), maxArguments)] {
		arguments[cut(name, maxName)] = cut(f.arguments[name], maxValue)
	}
	f.message, f.key, f.arguments = cut(f.message, maxMessage), cut(f.key, maxKey), arguments
	last := C.this_threads_error()
	last.error = f.export(&arena{free: bytesOf(&last.room)})
}
