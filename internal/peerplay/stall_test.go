package peerplay

import (
	"testing"

	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/sim"
)

// script takes over a bot, whose stream then grows only by giveUpTo.
func (r *rig) script(place int) *bot {
	b := r.bots[place]
	b.stalled, b.up = true, nil
	return b
}

// giveUpTo uploads a scripted bot's stream to that length, with a complaint, and
// reports whether the umpire took it.
func (r *rig) giveUpTo(b *bot, ticks uint64) bool {
	own, theirs := &b.places[b.place], &r.umpire.places[b.place]
	for own.end < ticks {
		own.add(neutral[:3], nil)
	}
	from := min(theirs.end, ticks)
	chunks, _ := b.codec.chunks(&own.stream, from, ticks, maxFeed)
	report := &syspb.PeerReport{Epoch: r.umpire.epoch, Starved: true, Inputs: make([]*syspb.PeerInputs, len(r.bots))}
	report.Inputs[b.place] = &syspb.PeerInputs{Term: 1, First: uint32(from), Chunks: chunks, Signature: b.signOwn(ticks)}
	if err := r.umpire.Report(b.place, report); err != nil {
		r.Fatal(err)
	}
	return theirs.end >= ticks
}

// The cheat stays one tick ahead in the ledger, so it is never the shortest.
func TestDrippingInputThroughTheServerDoesNotGetTheOtherStopped(t *testing.T) {
	t.Parallel()
	for _, rate := range []int{30, 60} {
		for _, trip := range []int64{20 * ms, 75 * ms, 150 * ms, 250 * ms} {
			for _, prediction := range []int{4, 8, rate / 3} {
				r := newRig(t, 1, 2, rate, 0)
				r.trip, r.bots[0].pace.options.MaxPrediction = trip, prediction
				r.wait(2 * second)
				cheat := r.script(1)
				for r.now < 30*second && r.stalls == 0 {
					r.giveUpTo(cheat, r.umpire.places[0].end+1)
					r.wait(100 * ms)
				}
				if r.stalls > 0 {
					t.Errorf("%d Hz, a trip of %d ms, %d ticks of prediction: stopped after %d s", rate, trip/ms, prediction, r.now/second)
				}
			}
		}
	}
}

func TestNobodyCanRunTheMatchAheadWhileAnotherIsAway(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, 2, 60, 0)
	r.wait(2 * second)
	honest, cheat := r.bots[0], r.script(1)
	honest.stalled = true
	for r.stalls == 0 || r.umpire.places[0].playing() {
		r.giveUpTo(cheat, r.umpire.places[1].end+1)
		r.wait(100 * ms)
	}
	for r.giveUpTo(cheat, r.umpire.places[1].end+16) {
	}
	honest.stalled = false
	r.until(r.umpire.places[0].playing)
	if edges := r.umpire.places[0].edges; edges[2]-edges[1] > 8*60 {
		t.Errorf("a moment away cost the ticks from %d to %d", edges[1], edges[2])
	}
}

func TestAPeerCannotRushOneWhoIsAwayPastTheirReturn(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, 2, 60, 0)
	r.wait(2 * second)
	cheat := r.script(1)
	r.umpire.hold(0)
	r.until(func() bool { return !r.bots[0].owns() })
	honest, own := r.bots[0], &cheat.places[1]
	honest.cut = true
	for range 40 {
		for range 32 {
			own.add(neutral[:3], nil)
		}
		cheat.views[0].acked, cheat.views[0].sentAt, cheat.views[0].heard = honest.places[1].end, 0, false
		_ = honest.Receive(1, cheat.TakeDatagram(0), r.now)
		r.wait(50 * ms)
	}
	if ticks := honest.Player().Stats().Confirmed; ticks > 5*60 {
		t.Errorf("it has confirmed %d ticks in %d s, away since tick %d", ticks, r.now/second, honest.first(0, sim.Away))
	}
}

func TestDrawingLevelNowAndThenDoesNotExcuseAStall(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, 2, 30, 0)
	r.wait(2 * second)
	for cheat := r.script(1); r.stalls == 0; r.wait(1500 * ms) {
		if r.giveUpTo(cheat, r.umpire.places[0].end); r.now > 15*second {
			t.Fatalf("the match has had %d ticks", r.umpire.Ticks())
		}
	}
	if r.umpire.places[0].term() != 1 || r.umpire.places[0].held {
		t.Error("the honest player was stopped")
	}
}
