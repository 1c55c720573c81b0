// Package pb holds version 1 of the card game's messages.
package pb

//go:generate go run github.com/evenstep/evenstep/cmd/evenstep gen .
