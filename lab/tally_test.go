package lab

import (
	"sync"
	"testing"
)

// A tally follows the numbered messages of one direction.
type tally struct {
	mu                    sync.Mutex
	sent, highest         uint64
	seen                  map[uint64]bool
	duplicated, reordered int
}

// send offers the next number to try, and counts it if it is accepted.
func (c *tally) send(try func(number uint64) error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if try(c.sent+1) == nil {
		c.sent++
	}
}

func (c *tally) receive(number uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.seen[number]:
		c.duplicated++
	case number < c.highest:
		c.reordered++
	}
	if c.seen == nil {
		c.seen = make(map[uint64]bool)
	}
	c.seen[number], c.highest = true, max(c.highest, number)
}

// missing returns how many accepted messages have not arrived.
func (c *tally) missing() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return int(c.sent) - len(c.seen)
}

func TestTallyCountsEachKindOfFault(t *testing.T) {
	var c tally
	for range 6 {
		c.send(func(uint64) error { return nil })
	}
	for _, number := range []uint64{1, 3, 2, 3, 3, 6} {
		c.receive(number)
	}
	if c.missing() != 2 || c.duplicated != 2 || c.reordered != 1 {
		t.Errorf("got %d missing, %d duplicated and %d reordered, want 2, 2 and 1", c.missing(), c.duplicated, c.reordered)
	}
}
