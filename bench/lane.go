package main

import (
	"time"

	"github.com/evenstep/evenstep/bench/internal/dialect"
	"github.com/evenstep/evenstep/bench/internal/load"
)

var perEcho = column{"CPU µs/echo", "cpu_us", "%.3f"}

var lane = benchmark{
	timing:  timing{warmup: time.Second, window: 2 * time.Second},
	columns: []column{perEcho, perSecond, busy, allocations},
	trials:  laneTrials,
	compare: func(r results, s summary) {
		s.put("cpu_vs_floor", r.ratios(perEcho, "evenstep", r.cheapest(perEcho, "floor", "floor-plain")))
		s.put("cpu_vs_plain_floor", r.ratios(perEcho, "evenstep", "floor-plain"))
		s.put("cpu_vs_kcp", r.ratios(perEcho, "evenstep", "kcp"))
	},
}

func laneTrials(t options) []trial {
	work := load.Paced{Clients: 500, Period: time.Second / 30, Warmup: t.warmup, Window: t.window}
	row := func(name string, s *server, mode dialect.Mode, dial dialect.LaneDialer) trial {
		measure := func(target load.Target, m *meter) (sample, error) {
			echoed, err := work.Run(func(index int, receive func([]byte)) (load.Link, error) {
				return dial(target.Addr, index, receive)
			}, m)
			if err != nil {
				return nil, err
			}
			return m.sample(perEcho, echoed, echoed)
		}
		return trial{name, "floor", s, dialect.Work{Mode: mode, Heartbeat: busyHeartbeat}, measure}
	}
	return []trial{
		row("floor-plain", floor, dialect.PlainLane, dialect.FloorLane),
		row("floor", floor, dialect.Lane, dialect.FloorLane),
		row("evenstep", evenstep, dialect.Lane, dialect.EvenstepLane),
		row("kcp", kcp, dialect.Lane, dialect.KCPLane),
	}
}
