package console_test

import (
	"os"
	"strings"
)

// wantReleasedKeys holds the views to testdata/api.txt, whose lines have a view and
// then its keys. Scripts rely on them, so one may be added but never changed.
func (r *rig) wantReleasedKeys() {
	for line := range strings.Lines(string(must(os.ReadFile("testdata/api.txt")))) {
		fields := strings.Fields(line)
		view, path, _ := strings.Cut(fields[0], "#")
		got := r.get(view)
		for key := range strings.FieldsFuncSeq(path, func(c rune) bool { return c == '.' }) {
			if list, ok := got[key].([]any); ok && len(list) > 0 {
				got[key] = list[0]
			}
			got, _ = got[key].(object)
		}
		for _, key := range fields[1:] {
			if _, found := got[key]; !found {
				r.Errorf("%s lacks %q: %v", fields[0], key, got)
			}
		}
	}
}
