package mapfile

import (
	"iter"
	"math"
	"strconv"
	"strings"

	"github.com/evenstep/evenstep/sim/fixed"
)

// An element is a part of a Tiled file, in the shape that TMX gives it. JSON is
// brought into the same shape, so that the two cannot be understood differently.
type element struct {
	place
	kind     string
	attrs    map[string]string
	children []*element
	text     []byte
}

func (e *element) all(kind string) iter.Seq[*element] {
	return func(yield func(*element) bool) {
		for _, child := range e.children {
			if child.kind == kind && !yield(child) {
				return
			}
		}
	}
}

func (e *element) child(kind string) *element {
	for child := range e.all(kind) {
		return child
	}
	return nil
}

// class is called "type" by every version of Tiled but 1.9.
func (e *element) class() string {
	if class := e.attrs["class"]; class != "" {
		return class
	}
	return e.attrs["type"]
}

// parseNumber passes through a float, since Tiled writes floats, exponents and
// all. Each step is exact or correctly rounded, so every machine agrees.
func parseNumber(text string) (fixed.Num, bool) {
	v, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(v) || math.Abs(v) > maxNumber {
		return 0, false
	}
	return fixed.Num(math.Round(math.Ldexp(v, 32))), true
}
