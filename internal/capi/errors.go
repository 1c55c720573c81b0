package capi

// #include "bridge.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"

	"github.com/evenstep/evenstep/client/battle"
	"github.com/evenstep/evenstep/client/world"
	"github.com/evenstep/evenstep/internal/player"
	"github.com/evenstep/evenstep/wire"
)

// The library's own reasons. Each text is a key.
var (
	errArgument = errors.New("argument")
	errHandle   = errors.New("handle")
	errState    = errors.New("state")
	errBuffer   = errors.New("buffer")
	errLimit    = errors.New("limit")
	errNotFound = errors.New("not_found")
	errPanic    = errors.New("panic")
)

// The first that matches counts.
var statuses = []struct {
	reason error
	status C.evenstep_status
	key    string
}{
	{errArgument, C.EVENSTEP_E_ARGUMENT, "argument"},
	{errHandle, C.EVENSTEP_E_HANDLE, "handle"},
	{errState, C.EVENSTEP_E_STATE, "state"},
	{errBuffer, C.EVENSTEP_E_BUFFER, "buffer"},
	{errLimit, C.EVENSTEP_E_LIMIT, "limit"},
	{errNotFound, C.EVENSTEP_E_NOT_FOUND, "not_found"},
	{errPanic, C.EVENSTEP_E_PANIC, "panic"},
	{wire.ErrOutcomeUnknown, C.EVENSTEP_E_OUTCOME_UNKNOWN, ""},
	{context.Canceled, C.EVENSTEP_E_CANCELLED, "cancelled"},
	{context.DeadlineExceeded, C.EVENSTEP_E_TIMEOUT, "timeout"},
	{world.ErrNoWay, C.EVENSTEP_E_NOT_FOUND, "no_way"},
	{world.ErrNoWorld, C.EVENSTEP_E_STATE, "no_world"},
	{battle.ErrNotPlaying, C.EVENSTEP_E_STATE, "not_playing"},
	{battle.ErrExcluded, C.EVENSTEP_E_STATE, "excluded"},
	{battle.ErrTooMany, C.EVENSTEP_E_LIMIT, "too_many"},
	{player.ErrHeldSize, C.EVENSTEP_E_ARGUMENT, "argument"},
}

func fail(reason error, format string, args ...any) error {
	return fmt.Errorf("%w: %s", reason, fmt.Sprintf(format, args...))
}

// A fault is an error as C sees it. The zero value is none.
type fault struct {
	status       C.evenstep_status
	code         wire.Code
	key, message string
	arguments    map[string]string
}

func faultOf(err error) fault {
	if err == nil {
		return fault{}
	}
	f := fault{status: C.EVENSTEP_E_FAILED, key: "evenstep.c.failed", message: err.Error()}
	named, isNamed := errors.AsType[*wire.Error](err)
	if isNamed {
		f.status = C.EVENSTEP_E_REFUSED
	}
	for _, s := range statuses {
		if errors.Is(err, s.reason) {
			f.status, f.key = s.status, "evenstep.c."+s.key
			break
		}
	}
	if isNamed {
		f.code, f.key, f.arguments = named.Code, named.Key, named.Args
	}
	return f
}

func (f fault) export(a *arena) C.evenstep_error {
	e := C.evenstep_error{status: f.status, code: C.uint32_t(f.code), key: put(a, f.key), message: put(a, f.message)}
	if len(f.arguments) > 0 {
		pairs := array[C.evenstep_argument](a, len(f.arguments))
		for i, name := range slices.Sorted(maps.Keys(f.arguments)) {
			pairs[i] = C.evenstep_argument{name: put(a, name), value: put(a, f.arguments[name])}
		}
		e.arguments, e.argument_count = &pairs[0], C.size_t(len(pairs))
	}
	return e
}

// guard is the body of every export.
func guard(fn func() error) C.evenstep_status {
	err := caught(fn)
	if err == nil {
		return C.EVENSTEP_OK
	}
	f := faultOf(err)
	remember(f)
	return f.status
}

func caught(fn func() error) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = fail(errPanic, "%v\n%s", v, debug.Stack())
		}
	}()
	return fn()
}

//export evenstep_abi_version
func evenstep_abi_version() C.uint32_t { return C.EVENSTEP_ABI_VERSION }

//export evenstep_last_error
func evenstep_last_error(out *C.evenstep_error) C.evenstep_status {
	if out == nil {
		return C.EVENSTEP_E_ARGUMENT // without replacing the error that was asked for
	}
	last := *lastError()
	if last.status == C.EVENSTEP_OK {
		last = fault{}.export(nil)
	}
	copy(bytesOf(out), bytesOf(&last))
	return C.EVENSTEP_OK
}
