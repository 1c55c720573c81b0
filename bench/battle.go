package main

import (
	"errors"
	"math"
	"net/netip"
	"time"

	"github.com/evenstep/evenstep/bench/internal/dialect"
	"github.com/evenstep/evenstep/bench/internal/game"
	"github.com/evenstep/evenstep/bench/internal/load"
)

const battleTick = time.Second / game.BattleRate

var (
	lateInputs     = column{"late inputs", "late_share", "%.4f"}
	allocsByBattle = column{"allocs/battle-tick", "process_allocs_per_tick", "%.2f"}
	tickLateness   = column{"p99.9 late ms", "tick_p999_ms", "%.1f"}
)

var battle = benchmark{
	timing:  timing{warmup: 2 * time.Second, window: 3 * time.Second},
	players: 500,
	columns: []column{perPlayerTick, busy, sentDown, sentUp, bytesDown, workDone, stranded, lateInputs, allocsByBattle, tickLateness},
	trials:  battleTrials,
	parts:   []part{{"rollback", measureRollback}, {"allocations", measureAllocations}, {"delay", measureDelay}},
	compare: func(r results, s summary) {
		s.put("relay_cpu_vs_floor", r.ratios(perPlayerTick, "evenstep", "floor"))
		s.put("tick_lateness_p999_ms", r.values(tickLateness, "garbage"))
	},
	verify: func(r results) error {
		err := errors.Join(r.expect("evenstep", lateInputs, 0, 0.01), r.expect("garbage", workDone, 0.9, math.Inf(1)))
		for _, row := range []string{"evenstep", "floor"} {
			err = errors.Join(err, r.expect(row, workDone, 0.98, math.Inf(1)), r.expect(row, sentUp, 0.97, 1.03), r.expect(row, stranded, 0, 0))
		}
		return err
	},
}

func battleTrials(o options) []trial {
	size := 0 // of Evenstep's newest datagrams, both ways
	fight := func(name string, mode dialect.Mode) trial {
		return trial{name, "floor", evenstep, dialect.Work{Mode: mode, Heartbeat: busyHeartbeat}, func(target load.Target, m *meter) (sample, error) {
			s, err := fightOn(o, mode, target, m)
			if err != nil {
				return nil, err
			}
			s.sample[allocsByBattle] = float64(m.allocations) / s.ticks * game.BattleSize
			if mode == dialect.Battle {
				size = (s.UpBytes + s.DownBytes) / (s.Up + s.Down)
			} else if late := s.figures.Lateness; len(late) > 0 {
				s.sample[tickLateness] = percentile(late, 0.999)
			}
			return s.sample, nil
		}}
	}
	echo := func(target load.Target, m *meter) (sample, error) {
		if size == 0 {
			return nil, errNoModel
		}
		s, err := play(o, battleTick, target, m, func(server netip.AddrPort, index int, socket *load.Socket) (load.Player, error) {
			return dialect.FloorFighter(server, index, socket, size)
		})
		if err != nil {
			return nil, err
		}
		s.sample[workDone] = float64(s.Updates) / s.ticks
		return s.sample, nil
	}
	return []trial{
		fight("evenstep", dialect.Battle),
		{"floor", "floor", floor, dialect.Work{Mode: dialect.Lane}, echo},
		fight("garbage", dialect.Littered),
	}
}

func fightOn(o options, mode dialect.Mode, target load.Target, m *meter) (*session, error) {
	s, err := play(o, battleTick, target, m, func(_ netip.AddrPort, index int, socket *load.Socket) (load.Player, error) {
		return dialect.Fighter(mode, index, socket)
	})
	if err != nil {
		return nil, err
	}
	s.sample[workDone], s.sample[lateInputs] = float64(s.Updates)/s.ticks, float64(s.Late)/s.ticks
	return s, nil
}
