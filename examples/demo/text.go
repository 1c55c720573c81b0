package demo

import (
	"strings"
	"unicode"

	"github.com/evenstep/evenstep/examples/demo/pb"
)

// maxMarks is how many combining marks may follow each other. No script needs
// more, and a tall stack of them covers other people's lines.
const maxMarks = 4

// cleanText returns what a player typed as one line that cannot disturb the text
// around it. Markup stays as it is: the page never parses it.
func cleanText(typed string) (string, error) {
	marks, visible := 0, false
	text := strings.Map(func(r rune) rune {
		const drop = -1
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.Is(unicode.Join_Control, r):
			// Emoji and several scripts are spelt with these.
		case unicode.In(r, unicode.Cc, unicode.Cf, unicode.Other_Default_Ignorable_Code_Point):
			return drop // Cf has the bidi controls
		case unicode.IsMark(r):
			if marks++; marks > maxMarks {
				return drop
			}
		default:
			marks, visible = 0, true
		}
		return r
	}, typed)
	if !visible {
		return "", pb.ErrChatBlank
	}
	return strings.Join(strings.Fields(text), " "), nil
}
