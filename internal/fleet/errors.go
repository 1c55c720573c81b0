package fleet

import (
	"errors"

	"github.com/evenstep/evenstep/wire"
)

// Unreachable reports whether a call got no answer from its node, whether or not
// it ran there.
func Unreachable(err error) bool {
	return errors.Is(err, wire.ErrUnavailable) || errors.Is(err, wire.ErrOutcomeUnknown)
}
