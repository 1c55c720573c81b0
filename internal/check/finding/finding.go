// Package finding is what the parts of `evenstep check` report. It imports
// nothing of Evenstep.
package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A Level says what a finding does to the command's exit status.
type Level int

// The levels, from harmless to worst.
const (
	Note     Level = iota // never fails
	Warning               // fails a strict check
	Error                 // fails
	Breaking              // fails, unless it is accepted into the lock file
)

func (l Level) String() string { return [...]string{"note", "warning", "error", "breaking"}[l] }

// A Place is a line of a schema or a lock file, as the user would open it.
type Place struct {
	File string
	Line int
}

func (p Place) String() string {
	if strings.ContainsFunc(p.File, unicode.IsControl) {
		p.File = strconv.Quote(p.File)
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// A Finding says what is wrong at one place, why it matters and what to do.
type Finding struct {
	At    Place
	Level Level
	Rule  string
	Text  string
}

func (f Finding) String() string {
	return fmt.Sprintf("%v: %v: %s [%s]", f.At, f.Level, f.Text, f.Rule)
}

// A List collects findings.
type List []Finding

// Add appends a finding.
func (l *List) Add(at Place, level Level, rule, format string, args ...any) {
	*l = append(*l, Finding{at, level, rule, fmt.Sprintf(format, args...)})
}

// Count returns how many findings have the level.
func (l List) Count(level Level) (n int) {
	for _, f := range l {
		if f.Level == level {
			n++
		}
	}
	return n
}

// Sorted returns each finding once, in source order within a level. The worst
// come last, where a terminal leaves them in view.
func (l List) Sorted() List {
	return slices.Compact(slices.SortedFunc(slices.Values(l), func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Level, b.Level), cmp.Compare(a.At.File, b.At.File), cmp.Compare(a.At.Line, b.At.Line), cmp.Compare(a.Text, b.Text))
	}))
}
