// The race detector makes sync.Pool drop values.
//go:build !race

package compress

import (
	"bytes"
	"testing"
)

func TestSteadyStateAllocatesNothing(t *testing.T) {
	eachCodec(t, func(t *testing.T, c Codec) {
		body, random := text(2000), noise(2000)
		var packed, out []byte
		allocs := testing.AllocsPerRun(200, func() {
			c.Append(nil, random)
			packed, _ = c.Append(packed[:0], body)
			out, _ = c.Inflate(out[:0], packed, len(body))
		})
		if allocs != 0 || !bytes.Equal(out, body) {
			t.Errorf("%v allocations for %d bytes", allocs, len(out))
		}
	})
}
