package peerplay

import (
	"encoding/hex"
	"testing"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/player"
	"github.com/evenstep/evenstep/internal/referee"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/sim"
)

// rewrite returns an upload of an owner's stream in which every tick from one on
// is changed, signed by the liar.
func (b *bot) rewrite(owner int, from uint64) *syspb.PeerInputs {
	pl, fake := &b.places[owner], newStream(3)
	for tick := range pl.end {
		if tick < from {
			fake.add(pl.heldIn(tick, tick+1), pl.commandsIn(tick, tick+1))
		} else {
			fake.add([]byte{9, 9, 9}, nil)
		}
	}
	chunks, _ := b.codec.chunks(&fake, from, fake.end, maxFeed)
	return &syspb.PeerInputs{Term: pl.term(), First: uint32(from), Chunks: chunks, Signature: sign(b.key, b.state(owner, fake.end, fake.tip))}
}

func TestRewritingAnothersInputsNamesTheWriter(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, 2, 30, 150)
	r.wait(2 * second)
	b := r.bots[1]
	b.lie = func(report *syspb.PeerReport) *syspb.PeerReport {
		report.Inputs[0] = b.rewrite(0, 10)
		return report
	}
	r.finish("1 forged")
}

func TestOfTwoHistoriesTheOneThatWasPlayedStands(t *testing.T) {
	t.Parallel()
	for players := 2; players <= 3; players++ {
		for _, ago := range []uint64{8, 60} { // before the others have reported it, and after
			r := newRig(t, 1, players, 30, 200)
			r.wait(3500 * ms)
			b := r.bots[1]
			report := &syspb.PeerReport{Epoch: b.epoch, Inputs: make([]*syspb.PeerInputs, players)}
			report.Inputs[1] = b.rewrite(1, b.places[1].end-ago)
			if ago == 8 {
				report.Inputs[1].First = uint32(b.views[1].shared)
				fake := r.umpire.codec.read(b.places[1].end-ago, report.Inputs[1].Chunks)
				b.places[1].graft(fake, fake.first)
				report.Inputs[1].Chunks, _ = b.codec.chunks(&b.places[1].stream, b.views[1].shared, fake.end, maxFeed)
			}
			b.lie = func(*syspb.PeerReport) *syspb.PeerReport { return nil }
			if err := r.umpire.Report(1, report); err != nil {
				t.Fatal(err)
			}
			if r.finish("1 two"); r.bots[0].Player().Stats().Resyncs > 0 {
				t.Errorf("%d players, %d ticks ago: an honest player's history was changed", players, ago)
			}
		}
	}
}

func TestTellingTwoPeersDifferentInputsNamesTheTeller(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, 3, 30, 200)
	r.wait(2 * second)
	liar, victim := r.bots[2], r.bots[1]
	liar.lie = func(*syspb.PeerReport) *syspb.PeerReport { return nil }
	victim.deaf[2] = true
	r.wait(200 * ms)
	from := victim.places[2].end
	fake := liar.rewrite(2, from)
	datagram := append(append([]byte{1, 1, 0, 0, 0, 0, 0, 0}, fake.Chunks[0]...), fake.Signature...)
	if err := victim.Receive(2, datagram, r.now); err != nil || victim.places[2].end == from {
		t.Fatalf("the second history was not taken: %v", err)
	}
	r.finish("2 two")
	if r.bots[0].Player().Stats().Resyncs+victim.Player().Stats().Resyncs != 1 {
		t.Error("exactly one of the two must simulate again")
	}
}

func TestAnInputWithoutItsSignatureIsNeverUsed(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, 2, 30, 0)
	r.wait(second)
	a, b := r.bots[0], r.bots[1]
	a.deaf[1] = true
	r.wait(100 * ms)
	b.views[0].sentAt = 0
	datagram, had := b.TakeDatagram(0), a.places[1].end
	datagram[len(datagram)-1] ^= 1
	if a.Receive(1, datagram, r.now) == nil || a.Receive(1, datagram[:len(datagram)-64], r.now) == nil || a.places[1].end != had {
		t.Error("it was taken")
	}
	if datagram[len(datagram)-1] ^= 1; a.Receive(1, datagram, r.now) != nil || a.places[1].end == had {
		t.Error("the signed one was not taken")
	}
}

func TestALoserCannotKeepTheResultFromStanding(t *testing.T) {
	t.Parallel()
	for name, sulk := range map[string]func(*rig, *bot) (offences []string){
		"uploads nothing": func(_ *rig, b *bot) []string {
			b.lie = func(*syspb.PeerReport) *syspb.PeerReport { return nil }
			return nil
		},
		"withholds the last inputs": func(r *rig, b *bot) []string {
			r.until(func() bool { return b.places[1].end > 85 })
			b.stalled = true
			return nil
		},
		"leaves instead of claiming": func(r *rig, b *bot) []string {
			r.until(func() bool { return b.Player().Phase() == player.Finished })
			b.up = nil
			r.leave(1)
			return nil
		},
		"claims another result": func(_ *rig, b *bot) []string {
			b.lie = func(report *syspb.PeerReport) *syspb.PeerReport {
				if report.Result != nil {
					report.Result.Data[0]++
				}
				return report
			}
			return []string{"1 wrong"}
		},
		"claims an early end": func(_ *rig, b *bot) []string {
			b.lie = func(report *syspb.PeerReport) *syspb.PeerReport {
				report.Result = &syspb.PeerResult{Ticks: 5, Hash: 1}
				return report
			}
			return []string{"1 wrong"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 1, 2, 30, 90)
			r.wait(second)
			if r.finish(sulk(r, r.bots[1])...); r.verdict.Basis != referee.Simulated || r.bots[0].first(0, sim.Away) >= 0 {
				t.Errorf("%+v", r.verdict)
			}
		})
	}
}

func TestStarvingAPeerAndComplainingDoesNotGetThemStopped(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, 2, 30, 400)
	r.wait(second)
	r.bots[0].deaf[1] = true
	r.bots[1].lie = func(report *syspb.PeerReport) *syspb.PeerReport {
		report.Starved, report.Inputs[0] = true, nil
		return report
	}
	if r.finish(); r.bots[0].first(0, sim.Away) >= 0 {
		t.Error("the honest player was taken out")
	}
}

func TestAPlayerWhoDripsInputCannotHoldTheOthersUp(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, 2, 30, 0)
	r.wait(second)
	for range 8 {
		r.bots[1].stalled = true
		r.wait(2 * second)
		r.bots[1].stalled = false
		r.wait(20 * ms)
	}
	if s := r.bots[0].Player().Stats(); r.stalls == 0 || s.Confirmed < 200 {
		t.Errorf("%d stalls, %+v", r.stalls, s)
	}
}

func TestTheSignedStatementIsAsSpecified(t *testing.T) {
	var l ledger
	l.open("m", lockstep.Rules{Players: 2, InputSize: 2}, nil, 0)
	pl := &l.places[1]
	pl.edges = []uint32{0}
	pl.add([]byte{3, 0}, []lockstep.Timed{{Command: sim.Command{Slot: 2, Kind: 5, Args: [4]int64{-3}}}})
	if got := hex.EncodeToString(l.state(1, 1, pl.tip)); got != "6576656e737465702070327020696e707574730101010100000083568bd21e8dc338d9c7676a2b62494e0796c033e78eacaacf7b22fbc506e9036d" {
		t.Error(got)
	}
}

// playing returns a match in which place 1 is about to misbehave.
func playing(t testing.TB) *rig {
	r := newRig(t, 1, 2, 5, 20)
	r.wait(1500 * ms)
	r.bots[1].lie = func(report *syspb.PeerReport) *syspb.PeerReport { return report }
	return r
}

func (r *rig) finishWithoutBlaming0() {
	r.until(func() bool { return r.verdict.Ending != 0 })
	if r.umpire.seats[0].named || r.verdict.Ending != lockstep.Finished {
		r.Fatalf("%+v, %q", r.verdict, r.offences)
	}
}

func FuzzDatagram(f *testing.F) {
	b := playing(f).bots[1]
	b.views[0].sentAt, b.views[0].acked = 0, 0
	f.Add(b.TakeDatagram(0))
	f.Fuzz(func(t *testing.T, datagram []byte) {
		r := playing(t)
		_ = r.bots[0].Receive(1, datagram, r.now)
		r.finishWithoutBlaming0()
	})
}

func FuzzReport(f *testing.F) {
	b := playing(f).bots[1]
	b.Reoffered()
	seed, _ := b.TakeReport().MarshalVT()
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		if report := new(syspb.PeerReport); report.UnmarshalVT(data) == nil {
			r := playing(t)
			_ = r.umpire.Report(1, report)
			r.finishWithoutBlaming0()
		}
	})
}

func FuzzState(f *testing.F) {
	r := playing(f)
	r.umpire.tell(0)
	seed, _ := r.bots[0].down[len(r.bots[0].down)-1].message.MarshalVT()
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		if state := new(syspb.PeerState); state.UnmarshalVT(data) == nil {
			r := newRig(t, 1, 2, 5, 20)
			b := r.load(1, sumgame.Game)
			_ = b.ReceiveState(state)
			for now := range int64(8) {
				b.Frame(now * 200 * ms)
				b.TakeDatagram(0)
				b.TakeReport()
			}
		}
	})
}
