package layout

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/evenstep/evenstep/sim"
)

// DiffStates returns the first sim.MaxDifferences fields on which two encoded
// states disagree, as sim.Plan's Diff would.
func DiffStates(l *sim.Layout, a, b []byte) ([]sim.Difference, error) {
	x, err := ReadState(l, a)
	if err != nil {
		return nil, err
	}
	y, err := ReadState(l, b)
	if err != nil {
		return nil, err
	}
	return Diff(nil, "", x, y), nil
}

// Diff appends to found, up to sim.MaxDifferences, the fields on which two
// values of one layout disagree. Their names start with path.
func Diff(found []sim.Difference, path string, a, b Value) []sim.Difference {
	if len(found) >= sim.MaxDifferences || bytes.Equal(a.Data, b.Data) {
		return found
	}
	differ := func(a, b string) []sim.Difference {
		return append(found, sim.Difference{Field: strings.TrimPrefix(path, "."), A: a, B: b})
	}
	switch a.Layout.Kind {
	case "string":
		return differ(strconv.Quote(string(a.Data[4:])), strconv.Quote(string(b.Data[4:])))
	case "masked":
		if x, y := a.unmask().scalar(), b.unmask().scalar(); x != y {
			return differ(x, y)
		}
	case "struct", "array", "slice":
		if a.Len() != b.Len() {
			found = differ("length "+strconv.Itoa(a.Len()), "length "+strconv.Itoa(b.Len()))
		}
	default:
		return differ(a.scalar(), b.scalar())
	}
	nextA, nextB := a.parts(), b.parts()
	for i := range min(a.Len(), b.Len()) {
		x, y := nextA(), nextB()
		switch {
		case len(found) >= sim.MaxDifferences:
			return found
		case bytes.Equal(x.Data, y.Data):
		case len(a.Layout.Fields) > 0:
			found = Diff(found, path+"."+Name(a.Layout.Fields[i].Name), x, y)
		default:
			found = Diff(found, path+"["+strconv.Itoa(i)+"]", x, y)
		}
	}
	return found
}
