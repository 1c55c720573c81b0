package courier

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep/internal/lane"
	"github.com/evenstep/evenstep/internal/workers"
)

func TestADeadlineThatKeepsMovingFiresOnlyWhenItIsMet(t *testing.T) {
	const ms = time.Millisecond
	for _, last := range []time.Duration{10 * ms, 250 * ms, time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			var mu sync.Mutex
			var flushes []time.Duration
			start, due := time.Now(), time.Duration(0)
			var pool workers.Pool
			defer pool.Close()
			c := Courier{Lock: &mu, Pool: &pool, Flush: func() time.Duration {
				now := time.Since(start)
				if flushes = append(flushes, now); now < due {
					return Until(due, now)
				}
				return lane.Never
			}}
			flushed := func(wait time.Duration) {
				mu.Lock()
				defer mu.Unlock()
				due = time.Since(start) + wait
				c.Flushed(due, due-wait)
			}
			for range 30 {
				flushed(200 * ms)
				time.Sleep(33 * ms)
			}
			busyUntil := time.Since(start)
			flushed(last)
			time.Sleep(time.Hour)
			mu.Lock()
			defer mu.Unlock()
			if !slices.Contains(flushes, due) || flushes[0] <= busyUntil || len(flushes) > 2 {
				t.Errorf("flushed at %v; busy until %v, then due at %v", flushes, busyUntil, due)
			}
		})
	}
}
