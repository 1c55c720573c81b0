package relay_test

import (
	"testing"

	"github.com/evenstep/evenstep/internal/lockstep"
)

func TestSlowFramesAndAWrongClockCostFewInputs(t *testing.T) {
	for _, c := range []struct {
		rate       int
		fps, drift int64
	}{{30, 30, 0}, {30, 20, 0}, {30, 12, 0}, {60, 30, 0}, {120, 60, 0}, {30, 144, 5}, {30, 60, -5}} {
		r := newRig(t, match{players: 2, rate: c.rate, length: uint64(40 * c.rate)})
		r.addAll(link{rtt: 80 * ms, jitter: 20 * ms, loss: 0.02}, func(s *seat) { s.fps, s.drift = c.fps, c.drift*int64(s.place) })
		r.finish()
		if got := r.seats[1].core.Stats(); got.Late*200 > got.Inputs || got.Frozen > 0 {
			t.Errorf("%+v: %+v", c, got)
		}
	}
}

// The pause is longer than a stamp's 16 bits of milliseconds.
func TestAPlayerAndASpectatorComeBackFromALongPause(t *testing.T) {
	r := newRig(t, match{players: 2, length: 110 * 30})
	r.addAll(link{rtt: 80 * ms})
	s, watcher := r.seats[0], r.add(lockstep.Spectator, link{rtt: 80 * ms})
	r.run(3 * second)
	s.paused, watcher.paused = true, true
	r.run(100 * second)
	s.paused, watcher.paused = false, false
	r.run(3 * second)
	before, watched := s.core.Stats(), watcher.core.Stats()
	r.run(3 * second)
	if got := s.core.Stats(); got.Late+got.Frozen > before.Late+before.Frozen || got.Delay != 1 {
		t.Errorf("the player went from %+v to %+v", before, got)
	}
	if got := watcher.core.Stats(); got.Displayed+8 < r.relay.Ticks() || got.Frozen > watched.Frozen {
		t.Errorf("at tick %d the spectator went from %+v to %+v", r.relay.Ticks(), watched, got)
	}
	r.finish()
}

func TestAPlayerIsOnTimeSoonAfterALinkThatQueuedItsPackets(t *testing.T) {
	r := newRig(t, match{players: 2, length: 600})
	r.addAll(link{rtt: 80 * ms})
	s := r.seats[0]
	r.run(3 * second)
	for until := r.now + 3*second; r.now < until; r.run(10 * ms) {
		s.rtt = 80*ms + 2*(until-r.now)
	}
	s.rtt = 80 * ms
	r.run(second / 2)
	before := s.core.Stats()
	r.run(3 * second)
	if got := s.core.Stats(); got.Late > before.Late || got.Frozen > before.Frozen+3 {
		t.Errorf("from %+v to %+v", before, got)
	}
	r.finish()
}
