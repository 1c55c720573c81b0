package compress

import (
	"slices"

	"github.com/klauspost/compress/s2"
)

func shrinkSnappy(buf, body []byte) []byte {
	bound := s2.MaxEncodedLen(len(body))
	if bound < 0 {
		return buf
	}
	return s2.EncodeSnappy(slices.Grow(buf, bound)[:bound], body)
}

func fillSnappy(out, data []byte) bool {
	// A block states its own length too, which Decode would allocate.
	if n, err := s2.DecodedLen(data); err != nil || n != len(out) {
		return false
	}
	_, err := s2.Decode(out, data)
	return err == nil
}
