package worldpack

import (
	"testing"

	"github.com/evenstep/evenstep/internal/motion"
)

func TestAnInputOverItsBoundIsMalformed(t *testing.T) {
	encode := func(moves int) []byte {
		var in Input
		for range moves {
			in.Moves = append(in.Moves, motion.Move{Spots: []motion.Spot{{}}})
		}
		return in.Append(nil)
	}
	full, oneMore := encode(MaxInput), encode(2)[len(encode(1)):]
	if !new(Input).Parse(full) || new(Input).Parse(append(full, oneMore...)) {
		t.Errorf("%d bytes must pass, and %d more must not", len(full), len(oneMore))
	}
}
