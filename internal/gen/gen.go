// Package gen turns a folder of .proto files into Go, TypeScript and C#, without
// protoc. Of the generated code it imports only wire, so that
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
	// CSOut is the folder for C#. Empty means none.
	CSOut string
	// CSNamespace, if not empty, encloses the namespaces of the C#.
	CSNamespace string
	// DocOut is the file for the protocol reference. Empty means none.
	DocOut string
	// WiresharkOut is the file for the Wireshark dissector. Empty means none.
	WiresharkOut string
	// WireOut is the folder of package wire, for the system's errors.
	WireOut string
	// System marks the schema as Evenstep's own: it may use the reserved
	// modules and names, gets reflection-free Go marshalling, and its
	// TypeScript is part of the SDK.
	System bool
	// Warn, if not nil, is told what the generated code will be unable to do.
	Warn func(string)
}

// Plan generates everything in memory and returns how the disk differs from
// it. It writes nothing.
func Plan(ctx context.Context, c Config) (Changes, error) {
	s, err := compile(ctx, c.Dir, c.System)
	if err != nil {
		return nil, err
	}
	if warning := csWarning(s); warning != "" && c.CSOut != "" && c.Warn != nil {
		c.Warn(warning)
	}
	code := s.withoutReasons()
	var changes Changes
	for _, output := range []struct {
		folder, ext string
		generate    func(folder string) (fileSet, error)
	}{
		{cmp.Or(c.GoOut, c.Dir), ".go", func(out string) (fileSet, error) { return generateGo(code, out) }},
		{c.TSOut, ".ts", func(out string) (fileSet, error) { return generateTypeScript(ctx, code, out) }},
		{c.CSOut, ".cs", func(string) (fileSet, error) { return generateCSharp(s, c.CSNamespace) }},
		{c.WireOut, ".go", func(string) (fileSet, error) { return generateReasons(s) }},
	} {
		if output.folder == "" {
			continue
		}
		files, err := output.generate(output.folder)
		if err != nil {
			return nil, err
		}
		more, err := compare(output.folder, output.ext, files)
		if err != nil {
			return nil, err
		}
		changes = append(changes, more...)
	}
	if changes, err = changes.withDissector(c.WiresharkOut, s); err != nil {
		return nil, err
	}
	if c.DocOut != "" {
		return changes.with(c.DocOut, generateReference(s))
	}
	return changes, nil
}
