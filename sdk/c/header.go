// Package c holds the header of the C library, which docs/c.md explains.
// Importing it also makes Go's build cache and `go mod vendor` see that file.
// It imports nothing of Evenstep.
package c

import _ "embed"

// Header is the text of evenstep.h.
//
//go:embed evenstep.h
var Header string
