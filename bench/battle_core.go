package main

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"time"

	"github.com/evenstep/evenstep/bench/internal/game"
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/examples/demo/fight/bot"
	"github.com/evenstep/evenstep/rollback"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/grid"
)

const rollbackDepth = 8

// brawl is five against five in the demo's arena. The fallen get up again, so
// all ten fight throughout.
func brawl(seed uint64) sim.Setup {
	s := fight.Setup{Crates: 4, Sparring: true, TimeLimit: fight.MaxTimeLimit}
	s.Ground, _ = fight.Window(game.Plain(100), grid.Cell{X: 16, Y: 16})
	for i := range int32(game.BattleSize) {
		s.Players = append(s.Players, fight.Player{At: grid.Cell{X: 4 + i%2*15, Y: 3 + i}, Team: uint8(i % 2)})
	}
	return sim.Setup{Seed: seed, Players: game.BattleSize, Data: s.Encode()}
}

// A playedTick is one tick's inputs, as the game and as the engine take them.
type playedTick struct {
	typed sim.Tick[fight.Input]
	bytes sim.Inputs
}

// record lets the demo's bots play.
func record(setup sim.Setup, ticks int) ([]playedTick, error) {
	match, err := sim.NewMatch(fight.Game, setup)
	if err != nil {
		return nil, err
	}
	var brains []*bot.Brain
	for i := range uint64(setup.Players) {
		brains = append(brains, bot.New(setup.Seed<<8+i))
	}
	played := make([]playedTick, ticks)
	for n := range played {
		t, in := &played[n].typed, &played[n].bytes
		for i, brain := range brains {
			held, kind := brain.Play(&match.State, i)
			t.Players, in.Held = append(t.Players, sim.Player[fight.Input]{Held: held}), append(in.Held, held.Stick, held.Buttons)
			if kind != fight.DoNothing {
				t.Commands = append(t.Commands, sim.Command{Player: int32(i), Kind: kind})
			}
		}
		t.Number, in.Number, in.Commands, in.Presence = uint64(n), uint64(n), t.Commands, make([]sim.Presence, len(brains))
		if _, err := match.Step(*t); err != nil {
			return nil, err
		}
	}
	return played, nil
}

func measureRollback(o options, s summary) (string, error) {
	var ours, bare, ratios []float64
	for round := range o.rounds {
		a, b, err := timeRollbacks(brawl(uint64(round + 1)))
		if err != nil {
			return "", err
		}
		ours, bare, ratios = append(ours, a), append(bare, b), append(ratios, a/b)
	}
	s.put("rollback_vs_steps", ratios)
	s.put("rollback_us", ours)
	s.put("rollback_steps_us", bare)
	return fmt.Sprintf("%d ticks take %.1f µs, and their bare steps %.1f µs: %s", rollbackDepth, median(ours), median(bare), times(ratios)), nil
}

// timeRollbacks confirms a minute of play tick by tick, and returns the mean
// microseconds of a rollback and of the very same steps on a bare match.
func timeRollbacks(setup sim.Setup) (ours, bare float64, err error) {
	played, err1 := record(setup, 60*game.BattleRate)
	match, err2 := sim.NewMatch(fight.Game, setup)
	engine, err3 := rollback.New(fight.Game, setup, rollback.Config{HashEvery: game.BattleRate})
	if err := errors.Join(err1, err2, err3); err != nil {
		return 0, 0, err
	}
	defer engine.Close()
	check := func(failure error) {
		if err == nil {
			err = failure
		}
	}
	step := func(t sim.Tick[fight.Input]) {
		_, failure := match.Step(t)
		check(failure)
	}
	var confirmed fight.Arena
	var total [3]time.Duration // the engine, the bare steps, and reading the clock
	plan, counted := match.Plan(), 0
	runtime.GC()
	for n, t := range played {
		goal := uint64(n + rollbackDepth)
		check(engine.Advance(goal))
		engine.TakeEvents()
		plan.Snapshot(&confirmed, &match.State)
		before := engine.Stats().Resimulated
		sides := [3]func(){
			func() {
				check(engine.Confirm(&t.bytes))
				check(engine.Advance(goal))
				engine.TakeEvents()
			},
			func() {
				step(t.typed)
				for guess := uint64(n + 1); guess < goal; guess++ {
					step(sim.Tick[fight.Input]{Number: guess, Players: t.typed.Players})
				}
			},
			func() {},
		}
		var spent [3]time.Duration
		for _, side := range [3]int{n % 2, 1 - n%2, 2} { // the second finds the processor trained
			start := cpuClock()
			sides[side]()
			spent[side] = cpuClock() - start
		}
		if plan.Hash(&match.State) != plan.Hash(rollback.StateAt[fight.Arena](engine, rollback.Current)) {
			check(fmt.Errorf("the engine and the bare steps differ after tick %d", n))
		}
		if engine.Stats().Resimulated-before == rollbackDepth {
			counted++
			for side := range total {
				total[side] += spent[side]
			}
		}
		plan.Restore(&match.State, &confirmed)
		step(t.typed)
	}
	if counted < len(played)/4 {
		check(fmt.Errorf("only %d of %d ticks caused a rollback of %d", counted, len(played), rollbackDepth))
	}
	micros := func(d time.Duration) float64 { return (d - total[2]).Seconds() * 1e6 / float64(counted) }
	return micros(total[0]), micros(total[1]), err
}

func measureAllocations(_ options, s summary) (string, error) {
	const warmup, ticks = 60 * game.BattleRate, 120 * game.BattleRate
	setup := brawl(1)
	played, err := record(setup, warmup+ticks)
	if err != nil {
		return "", err
	}
	c, err := newCircuit(setup)
	if err != nil {
		return "", err
	}
	var before, after runtime.MemStats
	c.play(played[:warmup])
	runtime.ReadMemStats(&before)
	c.play(played[warmup:])
	runtime.ReadMemStats(&after)
	if confirmed, rollbacks := c.engine.Confirmed(), c.engine.Stats().Rollbacks; c.err == nil && (confirmed != warmup+ticks || rollbacks < ticks/4) {
		c.err = fmt.Errorf("%d of %d ticks were confirmed, with %d rollbacks", confirmed, warmup+ticks, rollbacks)
	}
	count := float64(after.Mallocs - before.Mallocs)
	s["allocs_per_tick"], s["allocs_in_two_minutes"] = math.Round(100*count/ticks)/100, count
	return fmt.Sprintf("%.0f in %d ticks of a relay and an engine", count, ticks), c.err
}
