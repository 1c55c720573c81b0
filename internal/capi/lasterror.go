package capi

/*
#include "bridge.h"

// It has a fixed size, so that a thread's end has only it to free.
typedef struct {
	evenstep_error error;
	uint64_t room[704];
} last_error;

#ifdef _WIN32
static _Thread_local last_error last;
static last_error *this_threads_error(void) { return &last; }
#else
// Go puts a library's thread-locals in the static block, where dlopen has room
// for little more than a kilobyte.
#include <pthread.h>
#include <stdlib.h>

static pthread_key_t key;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static void make_key(void) {
	if (pthread_key_create(&key, free) != 0) abort();
}

static last_error *this_threads_error(void) {
	pthread_once(&once, make_key);
	last_error *last = pthread_getspecific(key);
	if (last != NULL) return last;
	last = calloc(1, sizeof *last);
	if (last == NULL || pthread_setspecific(key, last) != 0) abort(); // as Go does without memory
	return last;
}
#endif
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
