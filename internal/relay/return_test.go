package relay_test

import (
	"testing"

	"github.com/evenstep/evenstep/internal/lockstep"
)

func TestLateInputsAreCountedThroughAResyncAndAfreshAfterAReload(t *testing.T) {
	r := newRig(t, match{players: 2, length: 450})
	r.addAll(link{rtt: 60 * ms})
	s := r.seats[0]
	r.run(3 * second)
	s.darkUntil = r.now + 4*second
	r.run(second)
	s.restart(false)
	if r.run(5 * second); s.core.Stats().Late < 115 || s.core.Stats().Late != r.relay.Stats().LateInputs {
		t.Errorf("%d late after 120 ticks in the dark", s.core.Stats().Late)
	}
	s.restart(true)
	if r.finish(); s.core.Stats().Late > 10 {
		t.Errorf("the reloaded app has %d late", s.core.Stats().Late)
	}
}

func TestACrowdOfSpectatorsSharesASnapshotAndCostsThePlayersNothing(t *testing.T) {
	r := newRig(t, match{players: 2, length: 360, simulate: true})
	r.addAll(link{rtt: 60 * ms})
	r.run(6 * second)
	for i := range 20 {
		r.add(lockstep.Spectator, lossy).paused = i == 0
		r.run(10 * ms)
	}
	if r.run(3 * second); r.encoded > 2 || r.relay.Stats().Snapshots != 19 {
		t.Errorf("the state was encoded %d times", r.encoded)
	}
	before := r.encoded
	r.seats[2].paused = false
	if r.finish(); r.encoded != before+1 {
		t.Error("a stale snapshot was sent")
	}
	if got := r.seats[0].core.Stats(); got.Frozen+got.Late > 0 {
		t.Errorf("%+v", got)
	}
}
