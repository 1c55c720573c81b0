package main

import (
	"time"

	"github.com/evenstep/evenstep/bench/internal/dialect"
	"github.com/evenstep/evenstep/bench/internal/load"
)

var perRequest = column{"CPU µs/request", "cpu_us", "%.3f"}

var echo = benchmark{
	timing:  timing{warmup: time.Second, window: 1500 * time.Millisecond},
	columns: []column{perRequest, perSecond, busy, allocations},
	trials: func(t options) []trial {
		return append(echoTrials(t, 1, ""), echoTrials(t, 16, "-pipelined")...)
	},
	compare: func(r results, s summary) {
		for prefix, suffix := range map[string]string{"": "", "pipelined_": "-pipelined"} {
			s.put(prefix+"cpu_vs_floor", r.ratios(perRequest, "evenstep"+suffix, "floor"+suffix))
			s.put(prefix+"typed_cpu_vs_floor", r.ratios(perRequest, "evenstep-typed"+suffix, "floor"+suffix))
			best := r.cheapest(perRequest, "pitaya"+suffix, "colyseus"+suffix)
			s.put(prefix+"cpu_vs_best_peer", r.ratios(perRequest, "evenstep"+suffix, best))
		}
	},
}

func echoTrials(t options, inFlight int, suffix string) []trial {
	work := load.Echo{Connections: 100, InFlight: inFlight, Warmup: t.warmup, Window: t.window}
	measure := func(target load.Target, m *meter) (sample, error) {
		answered, err := work.Run(target, m)
		if err != nil {
			return nil, err
		}
		return m.sample(perRequest, answered, answered)
	}
	row := func(name string, s *server, mode dialect.Mode) trial {
		return trial{name + suffix, "floor" + suffix, s, dialect.Work{Mode: mode, Heartbeat: busyHeartbeat}, measure}
	}
	return []trial{
		row("floor", floor, dialect.Echo),
		row("evenstep", evenstep, dialect.Echo),
		row("evenstep-typed", evenstep, dialect.Typed),
		row("colyseus", colyseus, dialect.Echo),
		row("pitaya", pitaya, dialect.Echo),
	}
}
