// Package gen turns a folder of .proto files into Go and TypeScript, without
// protoc. Of Evenstep it imports only wire and the embedded options, so that
// it builds whatever state the generated code is in.
package gen

import (
	"cmp"
	"context"
)

// Config says what to generate and where.
type Config struct {
	// Dir is the schema folder, to which imports are relative.
	Dir string
	// GoOut is the folder for Go. Empty means Dir.
	GoOut string
	// TSOut is the folder for TypeScript. Empty means none.
	TSOut string
	// System marks the schema as Evenstep's own: it may use the reserved
	// modules and names, gets reflection-free Go marshalling, and its
	// TypeScript is part of the SDK.
	System bool
}

// Plan generates everything in memory and returns how the disk differs from
// it. It writes nothing.
func Plan(ctx context.Context, c Config) (Changes, error) {
	s, err := compile(ctx, c.Dir, c.System)
	if err != nil {
		return nil, err
	}
	goOut := cmp.Or(c.GoOut, c.Dir)
	goFiles, err := generateGo(s, goOut)
	if err != nil {
		return nil, err
	}
	changes, err := compare(goOut, ".go", goFiles)
	if err != nil || c.TSOut == "" {
		return changes, err
	}
	tsFiles, err := generateTypeScript(ctx, s, c.TSOut)
	if err != nil {
		return nil, err
	}
	tsChanges, err := compare(c.TSOut, ".ts", tsFiles)
	if err != nil {
		return nil, err
	}
	return append(changes, tsChanges...), nil
}
