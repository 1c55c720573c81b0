// Package testpb is the schema that the tests of the server and the Go client
// play with. Only tests import it.
package testpb

//go:generate go run github.com/evenstep/evenstep/cmd/evenstep gen .
