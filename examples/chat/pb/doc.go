// Package pb holds the chat's messages, generated from chat.proto.
package pb

//go:generate go run github.com/evenstep/evenstep/cmd/evenstep gen .
