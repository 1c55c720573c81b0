package lane

import (
	"time"

	"github.com/evenstep/evenstep/internal/drop"
)

// A tally counts the peer's fragmented records by their fate.
type tally struct{ whole, unfinished uint32 }

// TakeFragmented returns how many of the peer's fragmented records have been
// completed, and how many given up, since the last call.
func (l *Lane) TakeFragmented() (whole, unfinished int) {
	t := l.fragmented
	l.fragmented = tally{}
	return int(t.whole), int(t.unfinished)
}

func (l *Lane) reassemble(c *contents, now time.Duration) []byte {
	record := l.groups.add(c.piece, c.payload, now, l.dropFragments)
	if record != nil {
		l.fragmented.whole++
	}
	return record
}

func (l *Lane) dropFragments(reason drop.Reason) {
	if reason == drop.Unfinished {
		l.fragmented.unfinished++
	}
	l.dropped(reason)
}
