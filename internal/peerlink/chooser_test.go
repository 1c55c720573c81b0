package peerlink

import (
	"testing"
	"time"
)

// A bench answers a chooser's probes after each path's round trip, or never if
// that is 0.
type bench struct {
	chooser
	now    time.Duration
	rtt    [3]time.Duration
	idle   bool
	probes [3]int
	flying [3][]time.Duration
}

func newBench(server, relayed, direct time.Duration) *bench {
	b := &bench{rtt: [3]time.Duration{server, relayed, direct}}
	for p := range b.paths {
		b.reset(Path(p), true, 0)
	}
	return b
}

func (b *bench) run(d time.Duration) {
	for end := b.now + d; b.now < end; b.now += time.Millisecond {
		for p := range b.flying {
			for ; len(b.flying[p]) > 0 && b.now-b.flying[p][0] >= b.rtt[p]; b.flying[p] = b.flying[p][1:] {
				if b.rtt[p] > 0 {
					b.answered(Path(p), b.flying[p][0], b.now)
				}
			}
		}
		if !b.idle {
			b.sent = b.now
		}
		if b.now%tick != 0 {
			continue
		}
		for p, due := range b.step(b.now) {
			if due {
				b.probes[p]++
				b.flying[p] = append(b.flying[p], b.now)
			}
		}
	}
}

func (b *bench) expect(t *testing.T, best Path, also ...Path) {
	t.Helper()
	var want [3]bool
	for _, p := range append(also, best) {
		want[p] = true
	}
	if b.best() != best || b.routes(b.now) != want {
		t.Fatalf("at %v the best is %v and routes are %v, not %v and %v", b.now, b.best(), b.routes(b.now), best, want)
	}
}

const ms = time.Millisecond

func TestAPathIsProvedThenDoubtedThenLeft(t *testing.T) {
	b := newBench(100*ms, 80*ms, 0)
	b.run(150 * ms) // two answers
	b.expect(t, ViaServer)
	b.run(50 * ms)
	b.expect(t, Relayed)
	b.rtt[Direct] = 40 * ms
	b.run(1800 * ms)
	b.expect(t, Direct)

	b.rtt[Direct] = 0
	b.run(100 * ms)
	b.expect(t, Direct)
	b.run(50 * ms)
	b.expect(t, Direct, Relayed, ViaServer)
	b.run(200 * ms)
	b.expect(t, Relayed)
	b.rtt[Relayed] = 0
	b.run(450 * ms)
	b.expect(t, ViaServer)
}

func TestALongRoundTripIsNotSilence(t *testing.T) {
	b := newBench(900*ms, 0, 600*ms)
	b.run(time.Second)
	for range 500 {
		b.run(7 * ms)
		b.expect(t, Direct)
	}
}

func TestAPauseOfThisProcessLeavesThePathUp(t *testing.T) {
	b := newBench(100*ms, 0, 40*ms)
	b.run(time.Second + ms)
	b.now += 2 * time.Second
	b.step(b.now)
	b.expect(t, Direct, ViaServer)
}

func TestSpareIdleAndDeadPathsAreSeldomProbed(t *testing.T) {
	for _, relayed := range []time.Duration{80 * ms, 0} {
		b := newBench(100*ms, relayed, 40*ms)
		b.run(5 * time.Second)
		b.probes = [3]int{}
		if b.run(20 * time.Second); b.probes != [3]int{0, 20, 400} || len(b.paths[Relayed].waiting) > 10 {
			t.Errorf("probes in 20 s were %v, and %d are awaited", b.probes, len(b.paths[Relayed].waiting))
		}
		b.idle = true
		b.run(time.Second)
		b.probes = [3]int{}
		if b.run(20 * time.Second); b.probes != [3]int{0, 20, 20} {
			t.Errorf("probes in 20 idle seconds were %v", b.probes)
		}
	}
}

func TestAnswersFromAnotherTimeProveNothing(t *testing.T) {
	b := newBench(100*ms, 0, 0)
	b.run(10 * time.Second)
	b.reset(Direct, true, b.now)
	b.run(200 * ms)
	for range proof {
		b.answered(Direct, b.now-time.Second, b.now) // of an earlier attempt
		b.answered(Direct, b.now+time.Second, b.now)
		b.answered(Relayed, b.now-maxRTT-ms, b.now)
	}
	b.expect(t, ViaServer)
}
