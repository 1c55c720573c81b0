package clustered

import (
	"strconv"
	"unicode/utf8"

	"github.com/evenstep/evenstep/wire"
)

// CheckText refuses a service's argument unless it is UTF-8, of up to limit bytes.
func CheckText(field, text string, limit int) *wire.Error {
	switch {
	case len(text) > limit:
		return wire.Invalid(field, "max_len", strconv.Itoa(limit))
	case !utf8.ValidString(text):
		return wire.Invalid(field, "utf8", "")
	}
	return nil
}
