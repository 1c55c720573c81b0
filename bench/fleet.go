package main

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/evenstep/evenstep/bench/internal/dialect"
	"github.com/evenstep/evenstep/bench/internal/game"
	"github.com/evenstep/evenstep/bench/internal/load"
)

const (
	// atOnce is how many logins or joins are under way, which keeps the core busy.
	atOnce = 32
	// joinNodes puts most rooms on another node than the one that takes the joins.
	joinNodes = 4
)

var fleet = benchmark{
	timing:  timing{warmup: 2 * time.Second, window: 3 * time.Second},
	players: 1000,
	rounds:  3,
	columns: []column{
		perUnit, cpuParts[gatewayRole], cpuParts[gameRole], cpuParts[natsRole],
		memoryParts[gatewayRole], memoryParts[gameRole], memoryParts[natsRole],
		trunkDown, trunkUp, trunkBatches, perSecond, busy, workDone, inView,
	},
	trials: fleetTrials,
	verify: func(r results) error {
		return errors.Join(
			r.expect("world", onTime, 0.99, 1), r.expect("world", pathGap, 1.8, 2.1), r.expect("world", workDone, 0.97, math.Inf(1)), r.expect("world", stranded, 0, 0),
			r.expect("battle", lateInputs, 0, 0.01), r.expect("battle", workDone, 0.98, math.Inf(1)), r.expect("battle", stranded, 0, 0),
		)
	},
}

func fleetTrials(o options) []trial {
	row := func(name string, mode dialect.Mode, gameNodes int, run func(options, load.Target, *account) (sample, error)) trial {
		work := dialect.Work{Mode: mode, Heartbeat: busyHeartbeat}
		return trial{name, "", nodes(layout{gameNodes, true}), work, func(target load.Target, m *meter) (sample, error) {
			a, err := openAccount(m)
			if err != nil {
				return nil, err
			}
			return run(o, target, a)
		}}
	}
	return []trial{
		row("world", dialect.World, 1, fleetWorld),
		row("battle", dialect.Battle, 1, fleetBattle),
		row("idle", dialect.Idle, 1, fleetIdle),
		row("login", dialect.Visit, 1, fleetLogin),
		row("join", dialect.Join, joinNodes, fleetJoin),
		row("empty", dialect.Idle, 1, fleetEmpty),
	}
}

func fleetWorld(o options, target load.Target, a *account) (sample, error) {
	s, err := walkAbout(o, target, a.meter)
	if err != nil {
		return nil, err
	}
	return a.perPlayer(s.sample, o.players), nil
}

func fleetBattle(o options, target load.Target, a *account) (sample, error) {
	o.players = o.players * 3 / 10 / game.BattleSize * game.BattleSize
	s, err := fightOn(o, dialect.Battle, target, a.meter)
	if err != nil {
		return nil, err
	}
	return a.perPlayer(s.sample, o.players), nil
}

// fleetIdle measures one whole interval, which holds a heartbeat of every session.
func fleetIdle(o options, target load.Target, a *account) (sample, error) {
	work := load.Idle{Connections: min(8*o.players, mostSessions), Heartbeat: busyHeartbeat, Warmup: busyHeartbeat, Window: busyHeartbeat}
	if err := work.Run(target, a); err != nil {
		return nil, err
	}
	return a.perPlayer(sample{}, work.Connections), nil
}

func fleetLogin(o options, target load.Target, a *account) (sample, error) {
	visits, all, err := load.Visits{Users: o.players, AtOnce: atOnce, Window: o.window}.Run(target, a)
	if err != nil {
		return nil, err
	}
	if a.after.Logouts < all-atOnce { // a session ends just after its connection
		return nil, fmt.Errorf("the gateway counted %d logouts of %d", a.after.Logouts, all)
	}
	return a.perEvent(visits), nil
}

func fleetJoin(o options, target load.Target, a *account) (sample, error) {
	work := load.Joins{Connections: min(4*o.players, mostSessions), AtOnce: atOnce}
	if err := work.Run(target, a); err != nil {
		return nil, err
	}
	if f := a.after; f.Seats != work.Connections || f.Rooms != work.Connections/game.TableSize {
		return nil, fmt.Errorf("%d joins made %d seats in %d rooms of %d", work.Connections, f.Seats, f.Rooms, game.TableSize)
	}
	return a.perEvent(work.Connections), nil
}

// fleetEmpty measures what the other rows include however few play.
func fleetEmpty(o options, _ load.Target, a *account) (sample, error) {
	if err := a.Begin(); err != nil {
		return nil, err
	}
	time.Sleep(o.window)
	if err := a.End(); err != nil {
		return nil, err
	}
	clear(a.empty)
	return a.perPlayer(sample{}, 1), nil
}
