package contract

import (
	"regexp"
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// Was lists the earlier names that a schema declares for something. It only
// judges a change, so a lock file does not keep it.
type Was []string

// Has reports whether name is one of them.
func (w Was) Has(name string) bool { return slices.Contains(w, name) }

// wasComment matches `evenstep:was NAME`. It is a comment, not an option, to be
// spelt the same on messages, fields and values, and to need no import.
var wasComment = regexp.MustCompile(`\bevenstep:was[ \t]+(?:\w+\.)*(\w+)`)

func formerNames(d protoreflect.Descriptor) (names Was) {
	source := d.ParentFile().SourceLocations().ByDescriptor(d)
	for _, match := range wasComment.FindAllStringSubmatch(source.LeadingComments+"\n"+source.TrailingComments, -1) {
		names = append(names, match[1])
	}
	return names
}
