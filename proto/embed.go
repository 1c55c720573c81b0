// Package proto holds the schema of Evenstep's own messages. Games have no
// need to import it: it is a Go package only because a file can be embedded
// from nowhere but its own folder or one above.
package proto

import _ "embed" // for go:embed

// Options is the text of evenstep/options.proto, which `evenstep gen` supplies
// to every schema.
//
//go:embed evenstep/options.proto
var Options string
