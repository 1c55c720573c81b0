// Package pb holds the demo's messages, generated from town.proto.
package pb

//go:generate go run github.com/evenstep/evenstep/cmd/evenstep gen . --ts-out ../web/src/gen
