package wasm

import (
	"unsafe"

	"github.com/evenstep/evenstep/internal/abi"
	"github.com/evenstep/evenstep/internal/guest"
)

// The guest holds on to both of its buffers, and the collector moves neither.
func address(buffer []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(buffer)) }

func serve(size uint32, handle guest.Handler) unsafe.Pointer {
	return address(module.Serve(size, handle))
}

//go:wasmexport evenstep_abi
func version() uint32 { return abi.Version }

//go:wasmexport evenstep_reserve
func reserve(size uint32) unsafe.Pointer { return address(module.Reserve(size)) }

//go:wasmexport evenstep_describe
func serveDescribe(size uint32) unsafe.Pointer { return serve(size, (*guest.Guest).Describe) }

//go:wasmexport evenstep_open
func serveOpen(size uint32) unsafe.Pointer { return serve(size, (*guest.Guest).Open) }

//go:wasmexport evenstep_step
func serveStep(size uint32) unsafe.Pointer { return serve(size, (*guest.Guest).Step) }

//go:wasmexport evenstep_save
func serveSave(size uint32) unsafe.Pointer { return serve(size, (*guest.Guest).Save) }

//go:wasmexport evenstep_load
func serveLoad(size uint32) unsafe.Pointer { return serve(size, (*guest.Guest).Load) }

//go:wasmexport evenstep_hash
func serveHash(size uint32) unsafe.Pointer { return serve(size, (*guest.Guest).Hash) }

//go:wasmexport evenstep_encode
func serveEncode(size uint32) unsafe.Pointer { return serve(size, (*guest.Guest).Encode) }

//go:wasmexport evenstep_decode
func serveDecode(size uint32) unsafe.Pointer { return serve(size, (*guest.Guest).Decode) }

//go:wasmexport evenstep_close
func serveClose(size uint32) unsafe.Pointer { return serve(size, (*guest.Guest).Close) }

//go:wasmexport evenstep_player_open
func servePlayerOpen(size uint32) unsafe.Pointer { return serve(size, (*guest.Guest).PlayerOpen) }

//go:wasmexport evenstep_player_receive
func servePlayerReceive(size uint32) unsafe.Pointer { return serve(size, (*guest.Guest).PlayerReceive) }

//go:wasmexport evenstep_player_close
func servePlayerClose(size uint32) unsafe.Pointer { return serve(size, (*guest.Guest).PlayerClose) }

//go:wasmexport evenstep_player_hold
func servePlayerHold(size uint32) unsafe.Pointer { return serve(size, (*guest.Guest).PlayerHold) }

//go:wasmexport evenstep_player_command
func servePlayerCommand(size uint32) unsafe.Pointer { return serve(size, (*guest.Guest).PlayerCommand) }

//go:wasmexport evenstep_player_frame
func servePlayerFrame(size uint32) unsafe.Pointer { return serve(size, (*guest.Guest).PlayerFrame) }

//go:wasmexport evenstep_player_state
func servePlayerState(size uint32) unsafe.Pointer { return serve(size, (*guest.Guest).PlayerState) }

//go:wasmexport evenstep_player_stats
func servePlayerStats(size uint32) unsafe.Pointer { return serve(size, (*guest.Guest).PlayerStats) }

//go:wasmexport evenstep_player_replay
func servePlayerReplay(size uint32) unsafe.Pointer { return serve(size, (*guest.Guest).PlayerReplay) }
