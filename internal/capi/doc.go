// Package capi implements sdk/c/evenstep.h over the Go client. The header is the
// documentation of each function, and the C compiler holds these to it.
//
// Nothing that C gets points into Go's memory: objects cross as handles, and
// bytes as copies in an arena. The tests are C programs, in sdk/c/test.
package capi

import (
	_ "github.com/evenstep/evenstep/sdk/c" // so that a change of the header rebuilds this
	"github.com/evenstep/evenstep/sim"
)

// Builtin is the library's own simulation. It is set before C can call.
var Builtin sim.Program
