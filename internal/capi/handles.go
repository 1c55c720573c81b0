package capi

// #include "bridge.h"
import "C"

import "sync"

// maxHandles stops a leak of sessions, programs or offline battles.
const maxHandles = 1 << 16

var handles = struct {
	sync.RWMutex
	issued  uint64
	objects map[C.uint64_t]any
}{objects: map[C.uint64_t]any{}}

// A named is an object that C can have a handle to.
type named struct{ handle C.uint64_t }

// register gives object, which embeds n, its handle.
func (n *named) register(object any) {
	// An odd factor repeats no number, and spreads them so that a slip is no handle.
	const spread = 0x9E3779B97F4A7C15
	handles.Lock()
	defer handles.Unlock()
	handles.issued++
	n.handle = C.uint64_t(handles.issued * spread)
	handles.objects[n.handle] = object
}

// forget ends a handle. Of two threads that try, one gets an error.
func forget(handle C.uint64_t) error {
	handles.Lock()
	defer handles.Unlock()
	if handles.objects[handle] == nil {
		return stale(handle)
	}
	delete(handles.objects, handle)
	return nil
}

func stale(handle C.uint64_t) error {
	return fail(errHandle, "%#x has ended, or never was a handle", handle)
}

func roomForHandle() error {
	handles.RLock()
	defer handles.RUnlock()
	if len(handles.objects) >= maxHandles {
		return fail(errLimit, "there are %d handles; release some", maxHandles)
	}
	return nil
}

func find[T any](a *arguments, kind string, handle C.uint64_t) T {
	handles.RLock()
	object := handles.objects[handle]
	handles.RUnlock()
	found, ok := object.(T)
	switch {
	case ok || a.err != nil:
	case object == nil:
		a.err = stale(handle)
	default:
		a.err = fail(errHandle, "%#x is a handle, but not of %s", handle, kind)
	}
	return found
}
