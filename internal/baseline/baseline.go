// Package baseline holds an interface to its record in the folder api. It owns
// the rule for when a record may change, and imports nothing of Evenstep.
package baseline

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// A Mode says what becomes of a record that differs from the present.
type Mode string

// The modes. Each allows more than the one before.
const (
	Check  Mode = ""       // fail on any difference
	Record Mode = "record" // record additions, and fail on a break
	Accept Mode = "accept" // record breaks too
)

// Asked returns the mode that .ci/check-api has set. It is in the environment
// since some records are made by tests.
func Asked() Mode { return Mode(os.Getenv("EVENSTEP_API")) }

// Settle judges how the present differs from the record called name, and calls
// write if the mode lets the record follow.
func (m Mode) Settle(name string, breaks, additions []string, write func() error) error {
	switch {
	case len(breaks)+len(additions) == 0:
		return nil
	case m == Accept, m == Record && len(breaks) == 0:
		return write()
	case len(breaks) > 0:
		return fmt.Errorf("%s: this breaks programs written for an earlier release; keep the old beside the new (docs/releases.md):\n\t%s",
			name, strings.Join(breaks, "\n\t"))
	}
	return fmt.Errorf("%s lacks these additions; if they are meant to last for ever, run `make lock`:\n\t%s", name, strings.Join(additions, "\n\t"))
}

// Hold compares facts with a file that has one on each line. A fact that has
// vanished is a break. So what an addition can break, such as the set of
// required options, must be stated whole in one fact.
func (m Mode) Hold(file string, facts []string) error {
	if len(facts) == 0 {
		return fmt.Errorf("%s: nothing was found to compare it with", file)
	}
	text, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	before, now := Lines(string(text)), sorted(facts)
	return m.Settle(file, missing("gone: ", before, now), missing("new: ", now, before), func() error {
		return os.WriteFile(file, []byte(strings.Join(now, "\n")+"\n"), 0o644)
	})
}

// Lines returns the facts in a text, sorted.
func Lines(text string) []string {
	return sorted(strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' }))
}

func sorted(facts []string) []string { return slices.Compact(slices.Sorted(slices.Values(facts))) }

func missing(mark string, facts, from []string) (marked []string) {
	for _, fact := range facts {
		if _, found := slices.BinarySearch(from, fact); !found {
			marked = append(marked, mark+fact)
		}
	}
	return marked
}
