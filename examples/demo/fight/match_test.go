package fight_test

import (
	"slices"
	"testing"

	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/grid"
)

func TestTheLastBlowIsInSlowMotionAndEndsTheFight(t *testing.T) {
	r, me, foe := duel(t)
	foe.Health = 3
	r.press(0, fight.DoAttack).await(foe, fight.Tumbling)
	equal(t, "finishers", len(seen[fight.Finisher](r)), 1)
	r.run(8 + 40)
	equal(t, "frames played in 48 ticks", foe.Frame+1, 10)
	equal(t, "result", r.result(), fight.Result{Scores: [10]fight.Score{{Damage: 3, KnockOuts: 1}}})
	equal(t, "poses", [2]fight.Action{me.Action, foe.Action}, [2]fight.Action{fight.Cheering, fight.Out})
}

func TestTheTimeLimitDraws(t *testing.T) {
	s := draw("0..1")
	s.TimeLimit = 50
	r := open(t, s)
	equal(t, "result", r.result(), fight.Result{Winner: fight.Draw, TimeUp: true})
	equal(t, "tick", r.Tick, 50)
}

func TestInSparringTheFallenGetUp(t *testing.T) {
	s := draw("..10....")
	s.Sparring, s.TimeLimit = true, 300
	r := open(t, s)
	foe := &r.Fighters[1]
	foe.Health = 1
	r.press(0, fight.DoAttack).await(foe, fight.Out)
	r.await(foe, fight.Idle)
	equal(t, "health", foe.Health, 100)
	equal(t, "winner", r.result().Winner, 1)
	equal(t, "tick", r.Tick, 300)
}

func TestPlacesFillAndEmpty(t *testing.T) {
	r, _, foe := duel(t)
	r.next.Players[1].Vacant = true
	r.hold(0, right, 0).run(8).hold(0, 0, 0).run(100)
	equal(t, "waiting alone", !foe.Present && r.Phase == fight.Fighting, true)

	r.next.Players[1] = sim.Player[fight.Input]{Joined: true}
	r.run(1)
	equal(t, "spawned on a free cell", foe.Standing() && grid.CellAt(foe.Spot()) != grid.CellAt(r.Fighters[0].Spot()), true)

	r.press(0, fight.DoThrow).await(foe, fight.Held)
	r.next.Players[1] = sim.Player[fight.Input]{Vacant: true, Left: true}
	equal(t, "result", r.result(), fight.Result{})
}

func TestLeavingOnTheFirstTickForfeits(t *testing.T) {
	r, _, _ := duel(t)
	r.next.Players[0] = sim.Player[fight.Input]{Vacant: true, Left: true}
	equal(t, "result", r.result(), fight.Result{Winner: 1})
}

func TestTheAutopilotStandsIn(t *testing.T) {
	r := open(t, draw("0..#..1", "...#...", "......."))
	r.next.Players[1].Away = true
	equal(t, "winner", r.result().Winner, 1)
}

func TestMonstersFindTheirWayAndWarnBeforeTheyStrike(t *testing.T) {
	for letter, attack := range map[string]fight.Action{"s": fight.Hop, "w": fight.Pounce, "o": fight.Slam} {
		r := open(t, draw("0#...#"+letter, ".#.#.#.", ".#.#.#.", "...#..."))
		monster := &r.Fighters[1]
		r.await(monster, attack)
		warning := int(monster.StrikeFrame)
		if took := r.until("the blow", func() bool { return r.Fighters[0].Health < 100 }); took < warning || warning < 14 {
			t.Errorf("%s hit after %d ticks, with a warning of %d", letter, took, warning)
		}
		wantBlows(r, attack)
	}
}

func TestAnOgreShrugsOffJabsAndThrows(t *testing.T) {
	r := open(t, draw("...0o..."))
	ogre := &r.Fighters[1]
	r.press(0, fight.DoThrow).run(30)
	equal(t, "escapes", len(seen[fight.Escape](r)), 1)
	r.await(ogre, fight.Slam)
	r.hold(0, right, 0).run(6).press(0, fight.DoAttack).run(40)
	wantBlows(r, fight.Jab, fight.Slam)
}

func TestBotsFinishFightsOnAnyTerrainWithEveryMove(t *testing.T) {
	kinds, actions := map[uint16]bool{}, map[fight.Action]bool{}
	for seed := range uint64(24) {
		sides := [][2]int{{2, 0}, {10, 0}, {1, 1}, {3, 4}}[seed%4]
		r := open(t, terrain(seed, sides[0], sides[1])).withBots(seed)
		r.until("its end", func() bool {
			for _, f := range r.Fighters {
				actions[f.Action] = true
				checkOffWalls(r, &f, seed)
			}
			return r.Phase == fight.Over
		})
		if r.result().TimeUp {
			t.Errorf("seed %d: nobody won", seed)
		}
		for _, e := range r.events {
			kinds[e.Kind] = true
		}
	}
	equal(t, "kinds of event, which lack only Spawn", len(kinds), len(fight.Game.Events)-1)
	equal(t, "actions", len(actions), int(fight.Slam)+1)
}

func checkOffWalls(r *ring, f *fight.Fighter, seed uint64) {
	const d = fixed.One / 5
	if !r.Clear(f.Spot().Sub(fixed.Vec2{X: d}), f.Spot().Add(fixed.Vec2{X: d})) ||
		!r.Clear(f.Spot().Sub(fixed.Vec2{Y: d}), f.Spot().Add(fixed.Vec2{Y: d})) {
		r.Fatalf("seed %d, tick %d: fighter %d is in a wall at %v", seed, r.Tick, f.Index, f.Position)
	}
}

func TestALoneFightTakesTenToTwentySeconds(t *testing.T) {
	for _, letter := range []string{"s", "w", "o"} {
		var ticks []int32
		wins := 0
		for seed := range uint64(9) {
			row := "................"
			r := open(t, draw(row, row, row, ".....0...."+letter+".....", row, row, row)).withBots(seed)
			if r.result().Winner == 0 {
				wins++
			}
			ticks = append(ticks, r.Tick)
		}
		slices.Sort(ticks)
		t.Logf("%s: %d wins, ticks %v", letter, wins, ticks)
		if median := ticks[4] / fight.TickRate; median < 10 || median >= 20 || wins < 6 {
			t.Errorf("%s: the median fight took %d s, and the bot won %d of 9", letter, median, wins)
		}
	}
}
