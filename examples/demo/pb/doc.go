// Package pb holds the demo's messages, generated from its .proto files.
package pb

//go:generate go run github.com/evenstep/evenstep/cmd/evenstep gen . --ts-out ../web/src/gen
