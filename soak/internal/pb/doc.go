// Package pb is the messages that the soak adds to the demo.
package pb

//go:generate go run github.com/evenstep/evenstep/cmd/evenstep gen .
