package relay_test

import (
	"math"
	"testing"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/relay"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/sim"
)

// A modified is a client whose packets a test writes, with no link in between.
type modified struct {
	*rig
	peer       *relay.Peer
	downloaded int
}

func (m *modified) Start([]byte)          {}
func (m *modified) Feed(message []byte)   { m.downloaded += len(message) }
func (m *modified) Packet(message []byte) { m.downloaded += len(message) }

func (r *rig) modify(place int, packet func() lockstep.Input) *modified {
	m := &modified{rig: r}
	m.peer = r.relay.Attach(place, m)
	if err := r.relay.Ready(m.peer, &lockstep.Report{Identity: r.config.Identity, Blank: true}); err != nil {
		r.t.Fatal(err)
	}
	r.every(r.config.Rules.Period(), func() {
		var w lockstep.Writer
		in := packet()
		r.config.Rules.WriteInput(&w, &in)
		if err := r.relay.Receive(m.peer, w.Bytes(), r.now); err != nil {
			r.t.Fatal(err)
		}
	})
	return m
}

func TestAFloodOfCommandsCostsTheOthersLittle(t *testing.T) {
	const seconds, flooders = 30, 3
	r := newRig(t, match{players: 1 + flooders})
	honest := r.add(0, lossy, func(s *seat) { s.marked = false })
	for place := range flooders {
		r.modify(1+place, func() lockstep.Input {
			in := lockstep.Input{Ack: r.relay.Ticks(), Seq: r.relay.NextCommand(1 + place)}
			huge := sim.Command{Kind: sumgame.Potion, Args: [4]int64{math.MinInt64, math.MinInt64, math.MinInt64, math.MinInt64}}
			for range 16 {
				in.Commands = append(in.Commands, lockstep.Timed{Tick: r.relay.Ticks(), Command: huge})
			}
			return in
		})
	}
	r.run(seconds * second)
	stats, own := r.relay.Stats(), honest.core.Stats()
	t.Logf("history %d bytes/s, download %d bytes/s, %+v", r.relay.HistorySize()/seconds, honest.payload/seconds, stats)
	if r.relay.HistorySize() > flooders*relay.DefaultCommandBytes*(seconds+3)+100*seconds || stats.Dropped[lockstep.TooMany] == 0 {
		t.Error("the flood is not held to its bytes")
	}
	if own.Frozen > 0 || own.CommandsDropped > 0 || own.CommandsRun < seconds {
		t.Errorf("the honest player: %+v", own)
	}
}

func TestCommandsBeyondTheirBytesAreDroppedWithANoticeAndLaterOnesRun(t *testing.T) {
	r := newRig(t, match{players: 1, length: 600})
	s := r.add(0, lossy, func(s *seat) {
		s.poll = func(tick uint64) {
			for i := 0; i < 4 && (tick < 200 || tick == 400); i++ {
				s.command(sumgame.Potion)
			}
		}
	})
	r.finish()
	if dropped := r.relay.Stats().Dropped[lockstep.TooMany]; dropped == 0 || len(s.lost) < int(dropped) || len(r.ticks[400].Commands)+len(r.ticks[401].Commands) != 4 {
		t.Errorf("%d were dropped, %d told, and then came %v", dropped, len(s.lost), r.ticks[400])
	}
}

func TestAPlayerWhoJustMeetsEachStrictTimeoutCannotStallTheMatch(t *testing.T) {
	r := newRig(t, match{players: 2, strict: true})
	honest := r.add(0, link{rtt: 40 * ms})
	var open uint64
	var since int64
	r.modify(1, func() lockstep.Input {
		if open != r.relay.Ticks() {
			open, since = r.relay.Ticks(), r.now
		}
		if open > 0 && r.now-since < 4*second {
			return lockstep.Input{Ack: open}
		}
		return lockstep.Input{Ack: open, First: open, Count: 1, Held: make([]byte, 3)}
	})
	if r.run(60 * second); r.relay.Ticks() < 35*30 || honest.core.Stats().Late > 0 {
		t.Errorf("%d ticks in a minute, and %d of the honest player's inputs skipped", r.relay.Ticks(), honest.core.Stats().Late)
	}
}

func TestAPlayerWhoComesAndGoesTakesAThirdOfAStrictMatchAtMost(t *testing.T) {
	r := newRig(t, match{players: 2, strict: true})
	r.add(0, link{rtt: 40 * ms})
	r.modify(1, func() lockstep.Input {
		open := r.relay.Ticks()
		if open > 0 && r.ticks[open-1].Presence[1] != sim.Away {
			return lockstep.Input{Ack: open}
		}
		return lockstep.Input{Ack: open, First: open, Count: 1, Held: make([]byte, 3)}
	})
	if r.run(66 * second); r.relay.Ticks() < 40*30 {
		t.Errorf("%d ticks in 66 seconds", r.relay.Ticks())
	}
}

func TestAClientThatNeverAcknowledgesGetsAPacketATickAndOneWindow(t *testing.T) {
	r := newRig(t, match{players: 2})
	r.add(0, link{}, func(s *seat) { s.poll = func(uint64) { s.command(sumgame.Potion) } })
	m := r.modify(1, func() lockstep.Input { return lockstep.Input{} })
	r.run(300 * second)
	fills, before := r.relay.Stats().Fills, m.downloaded
	if r.run(10 * second); fills == 0 || r.relay.Stats().Fills > 0 || m.downloaded-before > 10*30*920 {
		t.Errorf("it still gets %d bytes/s, or more of the history", (m.downloaded-before)/10)
	}
}
