// Package c makes a C library of a game and the Go client. `evenstep build
// --target c` generates the main package that calls it, so a game need not
// import it.
//
// It owns the library's exports, which sdk/c/evenstep.h specifies. It imports
// the client with all its transports, client/p2p and wasmhost, never the server.
package c

import (
	"github.com/evenstep/evenstep/internal/capi"
	"github.com/evenstep/evenstep/sim"
)

// Export makes game the library's built-in simulation. Call it from an init
// function of a main package built with cgo and -buildmode=c-shared or
// c-archive. Without cgo it has no effect.
func Export(game sim.Program) { capi.Builtin = game }
