// Package bits writes and reads hand-packed bodies, whose fields take only the
// bits that they need. The TypeScript SDK's BitWriter and BitReader use the same
// layout, which docs/codecs.md specifies.
//
// A body does not describe itself: read the fields in the order in which they
// were written, with the same widths, limits and axes. The first failure sticks
// and later calls do nothing, so check once, with Finish. Nothing panics.
// Nothing allocates either, except an error, [Reader.Text] and a [Writer] that
// outgrows its buffer.
//
// The package imports nothing else of Evenstep.
package bits

import "fmt"

// A failure is the first thing that went wrong, and where.
type failure struct {
	reason string // empty while all is well
	bit    int64
}

// The reasons. The TypeScript twin and the golden vectors use the same words.
const (
	badWidth   = "the width is not 0 to 64"
	badMask    = "a mask has 0 to 32 flags"
	badAxis    = "the axis needs 1 to 2^32-1 steps, and ends within 2^40 steps of zero"
	badVarint  = "the varint is over 64 bits or not in its shortest form"
	badPadding = "the padding is not zero"
	badText    = "the text is not UTF-8"
	notANumber = "the coordinate is NaN"
	offAxis    = "the coordinate is beyond its axis"
	tooWide    = "the value does not fit its width"
	overLimit  = "the count is negative or over its limit"
	truncated  = "the body ends early"
	leftOver   = "bytes are left over"
)

func (f *failure) set(reason string, bit int64) {
	if f.ok() {
		*f = failure{reason, bit}
	}
}

func (f *failure) ok() bool { return f.reason == "" }

func (f *failure) err() error {
	if f.ok() {
		return nil
	}
	return fmt.Errorf("bits: at bit %d: %s", f.bit, f.reason)
}

const (
	maxWidth = 64
	maxFlags = 32 // what JavaScript's bitwise operators hold
)

// A Mask is a row of up to 32 flags, the first in the lowest bit. It usually
// says which optional fields follow.
type Mask uint32

// Has reports whether flag i is set.
func (m Mask) Has(i int) bool { return m>>uint(i)&1 != 0 }

// signExtend reads the low width bits of v as two's complement.
func signExtend(v uint64, width int) int64 {
	unused := uint(maxWidth - width)
	return int64(v<<unused) >> unused
}
