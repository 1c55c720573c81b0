// Package zoo has every shape of message, for checking generated C# against Go.
package zoo

//go:generate go run ../../../../cmd/evenstep gen . --cs-out ../Gen/Zoo
