package demo

import (
	"errors"
	"strings"
	"testing"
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
		{name: "at the limit", typed: strings.Repeat("語", 20), want: strings.Repeat("語", 20)},
		{name: "over the limit", typed: strings.Repeat("a", 21), err: errTooLong},
		{name: "empty", err: errBlank},
		{name: "invisible", typed: "\u200b \u3164\u200d", err: errBlank},
	} {
		if got, err := cleanText(c.typed, 20); got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%s: got %q, %v", c.name, got, err)
		}
	}
}
