package linger

import (
	"testing"
	"time"
)

func TestOnlyBothDeadlinesCutTheWaitShort(t *testing.T) {
	past := time.Unix(1, 0)
	if wait, _ := Begin(past, past); wait != 0 {
		t.Errorf("with both passed: %v", wait)
	}
	wait, done := Begin(time.Time{}, past)
	if wait != longest {
		t.Fatalf("with one passed: %v", wait)
	}
	done()
}

func TestOnlySoManyLinger(t *testing.T) {
	for range most {
		_, done := Begin(time.Time{}, time.Time{})
		defer done()
	}
	if wait, _ := Begin(time.Time{}, time.Time{}); wait != 0 {
		t.Errorf("one more may wait %v", wait)
	}
}
