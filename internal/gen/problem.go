package gen

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// maxProblems keeps the first mistake on the screen when it causes many more.
const maxProblems = 20

// A position is a place in a schema file. Lines and columns count from 1.
type position struct {
	file         string // relative to the schema folder
	line, column int
}

// positionOf returns where d is declared or, if the source has it, the part
// of the declaration that the descriptor field numbers lead to.
func positionOf(d protoreflect.Descriptor, part ...int32) position {
	locations := d.ParentFile().SourceLocations()
	at := locations.ByDescriptor(d)
	if len(part) > 0 {
		want := slices.Concat(at.Path, part)
		for i := range locations.Len() {
			// A prefix is enough: `(rate).burst = 1` has only the longer path.
			if l := locations.Get(i); len(l.Path) >= len(want) && slices.Equal(l.Path[:len(want)], want) {
				at = l
				break
			}
		}
	}
	return position{d.ParentFile().Path(), at.StartLine + 1, at.StartColumn + 1}
}

type problem struct {
	at   position
	text string
}

// A report collects the mistakes in a schema, so that one run shows them all.
type report struct {
	dir      string
	problems []problem
}

func (r *report) add(at position, format string, args ...any) {
	r.problems = append(r.problems, problem{at, fmt.Sprintf(format, args...)})
}

// locate writes a position as editors follow it from the working directory.
func (r *report) locate(at position) string {
	return fmt.Sprintf("%s:%d:%d", filepath.Join(r.dir, filepath.FromSlash(at.file)), at.line, at.column)
}

// err returns the problems in source order, one a line, or nil.
func (r *report) err() error {
	if len(r.problems) == 0 {
		return nil
	}
	slices.SortStableFunc(r.problems, func(a, b problem) int {
		return cmp.Or(cmp.Compare(a.at.file, b.at.file), cmp.Compare(a.at.line, b.at.line), cmp.Compare(a.at.column, b.at.column))
	})
	problems := slices.Compact(r.problems)
	var lines []string
	if len(problems) > 1 {
		lines = append(lines, fmt.Sprintf("the schema has %d problems", len(problems)))
	}
	for _, p := range problems[:min(len(problems), maxProblems)] {
		lines = append(lines, r.locate(p.at)+": "+p.text)
	}
	if len(problems) > maxProblems {
		lines = append(lines, fmt.Sprintf("and %d more", len(problems)-maxProblems))
	}
	return errors.New(strings.Join(lines, "\n"))
}
