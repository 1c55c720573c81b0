package main

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"time"

	"github.com/evenstep/evenstep/bench/internal/dialect"
	"github.com/evenstep/evenstep/bench/internal/game"
	"github.com/evenstep/evenstep/bench/internal/load"
	"github.com/evenstep/evenstep/sim/grid"
)

var (
	inView  = column{"in view", "in_view", "%.1f"}
	pathGap = column{"s/path", "path_gap_s", "%.2f"}
	onTime  = column{"ticks on time", "ticks_on_time", "%.3f"}
)

var world = benchmark{
	timing:  timing{warmup: 2 * time.Second, window: 3 * time.Second},
	players: 2000,
	columns: []column{perPlayerTick, busy, sentDown, sentUp, bytesDown, workDone, stranded, inView, pathGap, onTime},
	trials:  worldTrials,
	parts:   []part{{"growth", measureGrowth}, {"crowd", measureCrowd}},
	compare: func(r results, s summary) {
		s.put("cpu_vs_floor", r.ratios(perPlayerTick, "evenstep", r.cheapest(perPlayerTick, "floor", "floor-prompt")))
		s.put("cpu_vs_prompt_floor", r.ratios(perPlayerTick, "evenstep", "floor-prompt"))
		s.put("cpu_vs_sparse_floor", r.ratios(perPlayerTick, "evenstep", "floor-sparse"))
	},
	verify: func(r results) error {
		err := errors.Join(r.expect("evenstep", onTime, 0.99, 1), r.expect("evenstep", inView, 50, 60), r.expect("evenstep", pathGap, 1.8, 2.1))
		for row := range r {
			err = errors.Join(err, r.expect(row, workDone, 0.97, math.Inf(1)), r.expect(row, stranded, 0, 0))
		}
		return err
	},
}

func worldTrials(o options) []trial {
	var model *session // Evenstep's newest
	walk := func(target load.Target, m *meter) (sample, error) {
		s, err := walkAbout(o, target, m)
		if err != nil {
			return nil, err
		}
		model = s
		return s.sample, nil
	}
	floorRow := func(name string, mode dialect.Mode, sparse bool) trial {
		return trial{name, "floor", floor, dialect.Work{Mode: mode}, func(target load.Target, m *meter) (sample, error) {
			if model == nil {
				return nil, errNoModel
			}
			share := 1.0
			if sparse {
				share = min(model.sample[sentDown], 1)
			}
			size := int(math.Round(model.sample[bytesDown] / share))
			s, err := play(o, tick, target, m, func(server netip.AddrPort, index int, socket *load.Socket) (load.Player, error) {
				return dialect.FloorViewer(server, index, socket, size, model.UpBytes/model.Up, share)
			})
			if err != nil {
				return nil, err
			}
			s.sample[workDone] = float64(min(s.Updates, s.Acknowledged)) / (s.ticks * share)
			return s.sample, nil
		}}
	}
	return []trial{
		{"evenstep", "floor", evenstep, dialect.Work{Mode: dialect.World, Heartbeat: busyHeartbeat}, walk},
		floorRow("floor", dialect.World, false),
		floorRow("floor-prompt", dialect.PromptWorld, false),
		floorRow("floor-sparse", dialect.World, true),
	}
}

func walkAbout(o options, target load.Target, m *meter) (*session, error) {
	nav := &grid.Terrain{Map: game.Plain(o.players)}
	var walkers []load.Player
	s, err := play(o, tick, target, m, func(_ netip.AddrPort, index int, socket *load.Socket) (load.Player, error) {
		w, err := dialect.Walker(index, socket, nav)
		walkers = append(walkers, w)
		return w, err
	})
	if err != nil {
		return nil, err
	}
	if len(s.figures.Lateness) == 0 {
		return nil, fmt.Errorf("the world did not tick in %v", o.window)
	}
	var whole load.Tally
	for _, w := range walkers {
		w.Count(&whole)
	}
	punctual := 0
	for _, late := range s.figures.Lateness {
		if late < tick/2 {
			punctual++
		}
	}
	s.sample[workDone] = float64(s.figures.Moves) / float64(whole.Moves)
	s.sample[inView] = float64(s.InView) / float64(o.players)
	s.sample[pathGap] = float64(o.players) * o.window.Seconds() / float64(s.Moves)
	s.sample[onTime] = float64(punctual) / float64(len(s.figures.Lateness))
	return s, nil
}
