package capi

// #include "bridge.h"
import "C"

import "unsafe"

// firstSize returns where a struct ended when it was first released, which is
// the least that a program has of it. A struct that grows keeps its case.
func firstSize[T any](p *T) uintptr {
	switch s := any(p).(type) {
	case *C.evenstep_config:
		return unsafe.Offsetof(s.queue_bytes) + unsafe.Sizeof(s.queue_bytes)
	case *C.evenstep_session_info:
		return unsafe.Offsetof(s.stalls) + unsafe.Sizeof(s.stalls)
	case *C.evenstep_event:
		return unsafe.Offsetof(s.room) + unsafe.Sizeof(s.room)
	case *C.evenstep_type:
		return unsafe.Offsetof(s.flags) + unsafe.Sizeof(s.flags)
	case *C.evenstep_join_options:
		return unsafe.Offsetof(s.reserved) + unsafe.Sizeof(s.reserved)
	case *C.evenstep_seat_info:
		return unsafe.Offsetof(s.invite_code) + unsafe.Sizeof(s.invite_code)
	case *C.evenstep_entity:
		return unsafe.Offsetof(s.sight) + unsafe.Sizeof(s.sight)
	case *C.evenstep_program_info:
		return unsafe.Offsetof(s.version) + unsafe.Sizeof(s.version)
	case *C.evenstep_battle_options:
		return unsafe.Offsetof(s.kind) + unsafe.Sizeof(s.kind)
	case *C.evenstep_battle_info:
		return unsafe.Offsetof(s.data) + unsafe.Sizeof(s.data)
	case *C.evenstep_frame:
		return unsafe.Offsetof(s.notice_count) + unsafe.Sizeof(s.notice_count)
	case *C.evenstep_battle_stats:
		return unsafe.Offsetof(s.resyncs) + unsafe.Sizeof(s.resyncs)
	case *C.evenstep_peer:
		return unsafe.Offsetof(s.sent) + unsafe.Sizeof(s.sent)
	case *C.evenstep_outcome:
		return unsafe.Offsetof(s.result) + unsafe.Sizeof(s.result)
	default:
		panic("the struct has no first size")
	}
}
