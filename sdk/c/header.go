// Package c holds the header of the C library, which docs/c.md explains.
// Importing it makes Go's build cache and `go mod vendor` see that file. It
// exports nothing.
package c

import (
	_ "embed"

	"github.com/evenstep/evenstep/internal/shipped"
)

//go:embed evenstep.h
var header string

func init() { shipped.CHeader = header }
