package ratelimit

import (
	"testing"
	"time"

	"github.com/evenstep/evenstep/wire"
)

const start = time.Hour

func TestABucketAllowsItsBurstThenItsRate(t *testing.T) {
	for _, c := range []struct {
		rate          wire.Rate
		burst, steady int
	}{
		{wire.Rate{PerSecond: 50, Burst: 100}, 100, 500},
		{wire.Rate{PerSecond: 4}, 4, 40},
		{wire.Rate{PerSecond: 0.2}, 1, 2},
	} {
		rule := NewRule(c.rate)
		var b Bucket
		burst, steady := 0, 0
		for b.Allow(&rule, start) {
			burst++
		}
		for now := start; now <= start+10*time.Second; now += time.Millisecond {
			if b.Allow(&rule, now) {
				steady++
			}
		}
		if burst != c.burst || steady != c.steady {
			t.Errorf("%+v allowed %d at once and %d in 10 s", c.rate, burst, steady)
		}
	}
}

func TestABacklogIsCreditedWithItsStallAndNoMore(t *testing.T) {
	rule := NewRule(wire.Rate{PerSecond: 50, Burst: 100})
	var b Bucket
	passed := 0
	for range 5000 {
		if wait, _ := b.Offer(&rule, start, start+time.Minute); wait == 0 {
			b.Take(&rule, start)
			passed++
		}
	}
	if passed != 100+50*60 {
		t.Errorf("%d passed after a minute's stall", passed)
	}
}

func TestOnlySteadyExcessIsAbuse(t *testing.T) {
	rule := NewRule(wire.Rate{PerSecond: 50, Burst: 100})
	abusive := func(count int, gap time.Duration) (abuse bool) {
		var b Bucket
		for i := 0; i < count && !abuse; i++ {
			now := start + time.Duration(i)*gap
			_, abuse = b.Offer(&rule, now, now)
		}
		return abuse
	}
	if abusive(1000, 0) || abusive(100_000, 20*time.Millisecond) || !abusive(3000, 10*time.Millisecond) {
		t.Error("want one burst of 1,000 and the full rate forgiven, and 30 s at twice the rate not")
	}
}
