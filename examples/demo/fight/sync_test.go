package fight_test

import (
	"slices"
	"testing"

	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/simtest"
)

// record returns the ticks that bots play from here.
func (r *ring) record(ticks int) (played []tick) {
	brains := r.brains
	for range ticks {
		r.think()
		played = append(played, tick{Number: r.next.Number, Players: slices.Clone(r.next.Players), Commands: r.next.Commands})
		r.brains = nil
		r.run(1).brains = brains
	}
	return played
}

// If a hash moves, so must Game.Version.
func TestFightsSurviveRollbackAndKeepTheirHashes(t *testing.T) {
	sparring := terrain(2, 3, 3)
	sparring.Sparring = true
	for _, c := range []struct {
		setup fight.Setup
		ticks int
		hash  uint64
	}{
		{sparring, 500, 0xf8af9333deb8a56f},
		{draw("........", ".0..#.s.", "........"), 700, 0x52bc9235290a0949},
	} {
		setup := sim.Setup{Seed: 1, Players: int32(len(c.setup.Players)), Data: c.setup.Encode()}
		r := openData(t, setup).withBots(1)
		played := r.record(c.ticks)
		equal(t, "someone fell", len(seen[fight.KnockOut](r)) > 0, true)
		hash := simtest.Sync(t, fight.Game, simtest.Config[fight.Input]{
			Setup: setup, Ticks: c.ticks,
			Inputs: func(_ *sim.Rand, t *tick) {
				copy(t.Players, played[t.Number].Players)
				t.Commands = append(t.Commands, played[t.Number].Commands...)
			},
		})
		if hash != c.hash {
			t.Errorf("the hash is %#x, not %#x", hash, c.hash)
		}
	}
}

func TestMashingAndComingAndGoingSurviveRollback(t *testing.T) {
	simtest.Sync(t, fight.Game, simtest.Config[fight.Input]{
		Setup: sim.Setup{Seed: 5, Players: 4, Data: draw("0.1..", ".#...", "2.1.w").Encode()}, Ticks: 300,
		Inputs: func(r *sim.Rand, t *tick) {
			for i := range t.Players {
				p := &t.Players[i]
				flip := r.Chance(1, 60)
				p.Joined, p.Left, p.Vacant = flip && p.Vacant, flip && !p.Vacant, p.Vacant != flip
				p.Away = p.Away != r.Chance(1, 40)
				p.Held = fight.Input{Stick: uint8(r.Below(40)), Buttons: uint8(r.Below(3))}
				if r.Chance(1, 4) {
					t.Commands = append(t.Commands, sim.Command{Player: int32(i), Kind: uint16(r.Below(8))})
				}
			}
		},
	})
}

func TestJoiningBySnapshotAfterACrateBreaksGivesTheSamePaths(t *testing.T) {
	changed := 0
	for seed := range uint64(6) {
		s := terrain(3*seed+1, 2, 6)
		s.Crates, s.Sparring = fight.MaxCrates, true
		veteran, newcomer := open(t, s).withBots(seed), open(t, s)
		before := slices.Clone(veteran.Tiles)
		veteran.until("a broken crate", func() bool { return veteran.Tick > 600 || !slices.Equal(before, veteran.Tiles) })
		changed += len(seen[fight.Break](veteran))

		plan := veteran.match.Plan()
		if err := plan.Decode(newcomer.Arena, plan.Encode(nil, veteran.Arena)); err != nil {
			t.Fatal(err)
		}
		for _, newcomer.next = range veteran.record(150) {
			newcomer.run(1)
		}
		if diff := plan.Diff(veteran.Arena, newcomer.Arena); len(diff) > 0 {
			t.Fatalf("seed %d: %v", seed, diff)
		}
	}
	equal(t, "crates broke", changed >= 3, true)
}
