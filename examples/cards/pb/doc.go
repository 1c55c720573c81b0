// Package pb holds version 2 of the card game's messages.
package pb

//go:generate go run github.com/evenstep/evenstep/cmd/evenstep gen .
