// Package textfile reads files that people may have saved from an editor.
package textfile

import (
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read is os.ReadFile, but follows a byte-order mark, of UTF-8 or UTF-16, and
// returns UTF-8 without one.
func Read(name string) ([]byte, error) {
	text, err := os.ReadFile(name)
	if err == nil && len(text) > 0 {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	return text, err
}
