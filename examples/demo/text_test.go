package demo

import (
	"errors"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/examples/demo/pb"
)

func TestTextIsCleanedButNotRewritten(t *testing.T) {
	for _, c := range []struct {
		name, typed, want string
		err               error
	}{
		{name: "markup", typed: "<b>&amp;</b>", want: "<b>&amp;</b>"},
		{name: "line breaks", typed: " a\r\n\tb\u2028c ", want: "a b c"},
		{name: "controls", typed: "a\x00\x1b[1mb", want: "a[1mb"},
		{name: "bidi controls", typed: "a\u202eb\u2066c\u200f\u061c", want: "abc"},
		{name: "right to left", typed: "שלום", want: "שלום"},
		{name: "joined emoji", typed: "👩\u200d🚀", want: "👩\u200d🚀"},
		{name: "stacked marks", typed: "a" + strings.Repeat("\u0301", 15), want: "a" + strings.Repeat("\u0301", maxMarks)},
		{name: "empty", err: pb.ErrChatBlank},
		{name: "invisible", typed: "\u200b \u3164\u200d", err: pb.ErrChatBlank},
	} {
		if got, err := cleanText(c.typed); got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%s: got %q, %v", c.name, got, err)
		}
	}
}
