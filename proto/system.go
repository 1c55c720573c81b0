package proto

import "embed"

// System holds the folder evenstep, for the tools that show our own messages.
//
//go:embed evenstep/*.proto
var System embed.FS
