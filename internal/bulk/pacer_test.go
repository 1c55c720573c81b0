package bulk

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// A path is a bottleneck with an endless queue, on a round trip of 100 ms.
type path struct {
	rate   func(elapsed time.Duration) float64 // in bytes per second
	jitter time.Duration                       // the most that is added on the way there
	drift  float64                             // of the receiver's clock
}

// run returns the share of the capacity that a pacer used, and the p99 of the
// queue, from 10 s before the end.
func (l path) run(length time.Duration) (share float64, queue time.Duration) {
	type flight struct {
		departure
		arrives time.Duration
	}
	const oneWay, step = 50 * time.Millisecond, time.Millisecond
	var (
		p             pacer
		flying        []flight
		free, arrives time.Duration
		queues        []time.Duration
		sent          int
	)
	random := rand.New(rand.NewPCG(1, 1))
	for now := start; now < start+length; now += step {
		for ; len(flying) > 0 && flying[0].arrives+oneWay <= now; flying = flying[1:] {
			p.arrive(flying[0].departure, time.Duration(float64(flying[0].arrives-start)*(1+l.drift)), now)
		}
		for p.ready(now) <= now {
			size, wait := p.chunkSize(), max(free-now, 0)
			free = now + wait + time.Duration(float64(size)/l.rate(now-start)*float64(time.Second))
			arrives = max(arrives, free+oneWay+time.Duration(random.Int64N(int64(l.jitter)+1)))
			flying = append(flying, flight{p.send(size, now), arrives})
			if now >= start+length-10*time.Second {
				queues, sent = append(queues, wait), sent+size
			}
		}
	}
	slices.Sort(queues)
	return float64(sent) / 10 / l.rate(length), queues[len(queues)*99/100]
}

func TestPacerFillsAPathAndKeepsItsQueueShort(t *testing.T) {
	changes := func(from, to float64) func(time.Duration) float64 {
		return func(elapsed time.Duration) float64 {
			if elapsed < 20*time.Second {
				return from
			}
			return to
		}
	}
	steady := changes(250e3, 250e3)
	for name, c := range map[string]struct {
		path
		length time.Duration
		share  float64
		queue  time.Duration
	}{
		"2 Mbit/s":               {path{rate: steady}, 20 * time.Second, 0.95, 20 * time.Millisecond},
		"40 Mbit/s":              {path{rate: changes(5e6, 5e6)}, 20 * time.Second, 0.95, 20 * time.Millisecond},
		"200 kbit/s":             {path{rate: changes(25e3, 25e3)}, 20 * time.Second, 0.85, 40 * time.Millisecond},
		"a fall to a fifth":      {path{rate: changes(500e3, 100e3)}, 35 * time.Second, 0.9, 20 * time.Millisecond},
		"a rise to five times":   {path{rate: changes(100e3, 500e3)}, 35 * time.Second, 0.95, 20 * time.Millisecond},
		"jitter":                 {path{rate: steady, jitter: 40 * time.Millisecond}, time.Minute, 0.6, 60 * time.Millisecond},
		"an hour's gain of time": {path{rate: steady, drift: 100e-6}, time.Hour, 0.95, 20 * time.Millisecond},
		"an hour's loss of time": {path{rate: steady, drift: -100e-6}, time.Hour, 0.95, 20 * time.Millisecond},
	} {
		if share, queue := c.run(c.length); share < c.share || queue > c.queue {
			t.Errorf("%s: got %.2f of the path and a queue of %v, want at least %.2f and at most %v", name, share, queue, c.share, c.queue)
		}
	}
}
