// Package pb is the schema of the conformance suite.
package pb

//go:generate go run github.com/evenstep/evenstep/cmd/evenstep gen . --ts-out ../../drivers/typescript/gen --cs-out ../../drivers/csharp/Gen
