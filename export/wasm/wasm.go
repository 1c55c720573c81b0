// Package wasm makes a WebAssembly module of a game. `evenstep build` generates
// the main package that calls it, so a game need not import it.
//
// It owns the module's exports, which docs/webassembly.md specifies. Every
// player downloads what it imports: no fmt, network or protobuf runtime.
package wasm

import (
	"github.com/evenstep/evenstep/internal/guest"
	"github.com/evenstep/evenstep/sim"
)

var module guest.Guest

// Export makes game the module's simulation. Call it from an init function of
// a main package built with GOOS=wasip1, GOARCH=wasm and -buildmode=c-shared.
// On any other platform it has no effect.
func Export(game sim.Program) { module.Program = game }
