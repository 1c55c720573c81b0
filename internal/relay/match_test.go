package relay_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/player"
	"github.com/evenstep/evenstep/internal/referee"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/sim"
)

var lossy = link{rtt: 100 * ms, jitter: 20 * ms, loss: 0.05}

func TestTenPlayersOnALossyLinkMeetTheBudgets(t *testing.T) {
	const seconds, datagramOverhead = 30, 53
	r := newRig(t, match{players: 10, length: seconds * 30, seed: 1})
	r.addAll(lossy, func(s *seat) { s.marked = false })
	phone := r.seats[0]
	for range 3 {
		r.run(3 * second)
		phone.darkUntil = r.now + 4*second
		r.run(4 * second)
	}
	r.run(2 * second)
	phone.restart(false)
	r.add(lockstep.Spectator, lossy)
	r.finish()

	if len(r.desyncs) > 0 || r.verdict.Basis != referee.Unanimous {
		t.Errorf("desyncs %v, verdict %+v", r.desyncs, r.verdict)
	}
	for _, s := range r.seats[:10] {
		stats := s.core.Stats()
		late, down := float64(stats.Late)/float64(stats.Inputs), (s.payload+datagramOverhead*s.packets)*30/s.packets
		t.Logf("frozen %d, late %.2f%%, lead %.2f, prediction %d, delay %d, %d bytes/s, commands %d run and %d dropped",
			stats.Frozen, 100*late, stats.Lead, stats.MaxPrediction, stats.Delay, down, stats.CommandsRun, stats.CommandsDropped)
		if s != phone && (stats.Frozen > 0 || late > 0.01 || stats.Lead > 3 || stats.MaxPrediction > 10 || down > 3000) {
			t.Errorf("place %d is over a budget", s.place)
		}
	}
	if stats := phone.core.Stats(); stats.Frozen < 300 || stats.Late < 300 {
		t.Errorf("three stalls of 120 ticks left no trace: %+v", stats)
	}
}

func TestConstantMispredictionNamesOnlyTheAlteredClient(t *testing.T) {
	for _, cheat := range []bool{false, true} {
		r := newRig(t, match{players: 3, length: 300, hashEvery: 1})
		r.addAll(link{rtt: 300 * ms}, func(s *seat) {
			s.poll = func(tick uint64) { _ = s.core.SetHeld([]byte{byte(tick + 1), 0, byte(tick)}) }
			if s.altered = cheat && s.place == 1; s.altered {
				s.game = sumgame.Altered(100)
			}
		})
		r.finish()
		if got := r.seats[0].core.Stats().Rollbacks; got < 250 {
			t.Errorf("only %d rollbacks", got)
		}
		if got, want := fmt.Sprint(r.desyncs), map[bool]string{false: "[]", true: "[{100 [1]}]"}[cheat]; got != want {
			t.Errorf("desyncs %s, want %s", got, want)
		}
	}
}

func TestAClientThatStallsFor300TicksCatchesUp(t *testing.T) {
	for _, stall := range []string{"link", "process"} {
		r := newRig(t, match{players: 2, length: 600})
		r.addAll(link{rtt: 60 * ms})
		s := r.seats[0]
		r.run(3 * second)
		if s.paused = stall == "process"; !s.paused {
			s.darkUntil = r.now + 10*second
		}
		r.run(10 * second)
		s.paused = false
		if last := r.ticks[len(r.ticks)-1]; last.Presence[0] != sim.Away || !slices.Equal(last.Held[:3], []byte{0, 0, 0}) {
			t.Errorf("%s: the stalled player is not away and neutral: %v", stall, last)
		}
		for range 60 {
			before := s.core.Stats().Displayed
			if r.run(second / 61); s.core.Stats().Displayed > before+32 {
				t.Errorf("%s: a frame went from tick %d to %d", stall, before, s.core.Stats().Displayed)
			}
		}
		if last := r.ticks[len(r.ticks)-1]; last.Presence[0] != 0 {
			t.Errorf("%s: the player is not back after a second", stall)
		}
		r.finish()
		if got, other := s.core.Stats(), r.seats[1].core.Stats(); got.MaxPrediction > 10 || other.Frozen+other.Late > 0 {
			t.Errorf("%s: stalled %+v, other %+v", stall, got, other)
		}
	}
}

// Each seat compares every tick that it confirms with the server's.
func TestEveryoneSeesALeaveOnTheSameTick(t *testing.T) {
	for _, after := range []int64{0, 3 * second} {
		r := newRig(t, match{players: 3, length: 200})
		r.addAll(lossy)
		r.add(lockstep.Spectator, lossy)
		r.run(after)
		want := r.relay.Ticks()
		r.seats[1].leave()
		r.run(2 * second)
		r.add(lockstep.Spectator, lossy)
		r.finish()
		for _, tick := range r.ticks[want:] {
			if p := tick.Presence[1]; p&sim.Vacant == 0 || (p&sim.Left != 0) != (tick.Number == want) {
				t.Fatalf("left before tick %d, and tick %d has %b", want, tick.Number, p)
			}
		}
	}
}

func TestOneTickTapsLandOnceOnTheirTickWithoutLatency(t *testing.T) {
	for _, rate := range []int{15, 30, 60} {
		r := newRig(t, match{players: 2, rate: rate, length: 300})
		tapped := func(tick uint64) bool { return tick%7 == 0 }
		r.addAll(link{}, func(s *seat) {
			s.options.MinDelay = -s.place
			s.poll = func(tick uint64) {
				if s.held[2] = 0; tapped(tick) {
					s.held[2] = 1
					s.command(sumgame.Attack)
				}
				_ = s.core.SetHeld(s.held[:])
			}
		})
		r.finish()
		for _, tick := range r.ticks[:300] {
			if want := map[bool]int{true: 2}[tapped(tick.Number)]; int(tick.Held[2]+tick.Held[5]) != want || len(tick.Commands) != want {
				t.Fatalf("%d Hz: %v", rate, tick)
			}
		}
	}
}

func TestInputDelayFollowsTheRoundTripUpAndDown(t *testing.T) {
	for _, rate := range []int{30, 60} {
		r := newRig(t, match{players: 2, rate: rate, length: uint64(25 * rate)})
		r.addAll(link{rtt: 20 * ms})
		s := r.seats[0]
		var delays []int
		for _, rtt := range []int64{20, 250, 20} {
			s.rtt = rtt * ms
			r.run(8 * second)
			delays = append(delays, s.core.Stats().Delay)
		}
		r.finish()
		stats := s.core.Stats()
		if delays[0] != 1 || delays[1] < 2 || delays[2] != 1 || stats.Frozen > 0 || int(stats.Late) > rate/2 {
			t.Errorf("%d Hz: delays %v, %+v", rate, delays, stats)
		}
		for _, fate := range s.lost {
			if fate != lockstep.Ended {
				t.Errorf("%d Hz: a command was dropped: %v", rate, fate)
			}
		}
	}
}

func TestLatecomersCatchUpFromHistoryOrASnapshot(t *testing.T) {
	for _, simulate := range []bool{false, true} {
		r := newRig(t, match{players: 3, length: 480, simulate: simulate, padding: 80 << 10, hashEvery: 100})
		r.addAll(lossy, func(s *seat) { s.options.MaxSteps = 16 })
		r.run(6 * second)
		r.seats[2].leave()
		r.relay.Take(2)
		newcomer := r.add(2, lossy)
		r.run(3 * second)
		reloaded := r.seats[0]
		reloaded.restart(true)
		partly := false
		for range 300 {
			r.run(10 * ms)
			progress := reloaded.core.Progress()
			partly = partly || reloaded.core.Phase() == player.CatchingUp && progress > 0 && progress < 1
		}
		r.finish()
		snapshots := r.relay.Stats().Snapshots
		if !partly || len(r.desyncs) > 0 || snapshots != map[bool]uint64{true: 2}[simulate] || len(newcomer.ran) == 0 || len(reloaded.ran) == 0 {
			t.Errorf("simulate %t: progress seen %t, desyncs %v, %d snapshots, %d and %d commands",
				simulate, partly, r.desyncs, snapshots, len(newcomer.ran), len(reloaded.ran))
		}
		left := slices.IndexFunc(r.ticks, func(in sim.Inputs) bool { return in.Presence[2]&sim.Left != 0 })
		if got := r.ticks[left+1].Presence[2]; got&(sim.Joined|sim.Vacant) != sim.Joined {
			t.Errorf("after the leave comes %b", got)
		}
	}
}

func TestADelayedSpectatorStaysBehindAndSeesTheEndAtItsPace(t *testing.T) {
	r := newRig(t, match{players: 2, length: 300, spectatorDelay: 90, simulate: true})
	r.addAll(link{rtt: 40 * ms})
	r.run(7 * second)
	s := r.add(lockstep.Spectator, link{rtt: 40 * ms})
	for r.verdict == nil {
		if shown := s.core.Stats().Displayed; shown > 0 && shown+90 > r.relay.Ticks() {
			t.Fatalf("the spectator shows tick %d of %d", shown, r.relay.Ticks())
		}
		r.run(10 * ms)
	}
	r.run(second)
	if shown := s.core.Stats().Displayed; shown < 225 || shown > 250 {
		t.Errorf("a second after the end the spectator shows tick %d", shown)
	}
	r.finish()
}

func TestStrictLockstepWaitsUntilItsTimeout(t *testing.T) {
	r := newRig(t, match{players: 2, length: 400, strict: true})
	r.addAll(lossy)
	s := r.seats[0]
	r.run(3 * second)
	s.darkUntil = r.now + 2*second
	before := r.relay.Ticks()
	if r.run(2 * second); r.relay.Ticks() > before+8 {
		t.Errorf("ticks went from %d to %d without a player", before, r.relay.Ticks())
	}
	if r.run(3 * second); r.relay.Stats().LateInputs > 0 || r.relay.Ticks() < before+70 {
		t.Errorf("an input was skipped, or the match has not gone on: tick %d", r.relay.Ticks())
	}
	s.darkUntil = r.now + 7*second
	if r.run(7 * second); r.ticks[len(r.ticks)-1].Presence[0] != sim.Away {
		t.Error("the player is not away after the timeout")
	}
	r.finish()
	if r.ticks[399].Presence[0] != 0 {
		t.Error("the player never came back")
	}
}

func TestNothingIsDoubledLostOrFalselyAccusedOnAwfulLinks(t *testing.T) {
	for seed := range uint64(12) {
		r := newRig(t, match{players: 3, length: 250, hashEvery: 1, seed: seed, strict: seed%4 == 1, simulate: seed%3 == 1})
		for place := range 3 {
			rtt := r.rand.Int64N(500 * ms)
			r.add(place, link{rtt: rtt, jitter: rtt / 2, loss: r.rand.Float64() * 0.4}, func(s *seat) {
				s.poll = func(tick uint64) {
					s.playLikeAPerson(tick)
					for s.rand.IntN(3) == 0 {
						s.command(uint16(s.rand.IntN(3)))
					}
				}
			})
		}
		for range 8 {
			r.run(r.rand.Int64N(2 * second))
			switch s := r.seats[r.rand.IntN(3)]; r.rand.IntN(4) {
			case 0:
				s.darkUntil = r.now + r.rand.Int64N(3*second)
			case 1:
				s.restart(false)
			case 2:
				s.restart(true)
			default:
				_ = r.relay.Command(sumgame.Potion, [4]int64{3: -1})
			}
		}
		if r.finish(); len(r.desyncs) > 0 || r.verdict.Basis == 0 {
			t.Errorf("seed %d: desyncs %v, verdict %+v", seed, r.desyncs, r.verdict)
		}
		for _, tick := range r.ticks {
			var attacks [4]int
			for _, c := range tick.Commands {
				if c.Kind != sumgame.Potion {
					attacks[c.Player+1]++
				}
			}
			if slices.Max(attacks[:]) > 1 {
				t.Fatalf("seed %d: two of a group in %v", seed, tick)
			}
		}
	}
}
