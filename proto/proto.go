// Package proto holds the schema of Evenstep's own messages, for the command's
// tools. It exports nothing.
package proto

import (
	"embed"

	"github.com/evenstep/evenstep/internal/shipped"
)

//go:embed evenstep/*.proto
var schemas embed.FS

func init() { shipped.Schemas = schemas }
