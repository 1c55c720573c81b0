// Apicheck holds a public interface to its record in the folder api. It runs in
// the module's root, and its argument is the record's name: go, c, or another,
// whose facts it then reads from standard input. See docs/releases.md.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/evenstep/evenstep/internal/baseline"
)

func main() {
	if err := run(baseline.Asked(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(mode baseline.Mode, args []string) error {
	if len(args) != 1 {
		return errors.New("apicheck takes the name of one record")
	}
	switch args[0] {
	case "go":
		return holdGo(mode, ".")
	case "c":
		header, err := os.ReadFile("sdk/c/evenstep.h")
		if err != nil {
			return err
		}
		facts, err := headerFacts(string(header))
		if err != nil {
			return err
		}
		return mode.Hold("api/c.txt", facts)
	}
	text, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	return mode.Hold("api/"+args[0]+".txt", baseline.Lines(string(text)))
}
