package main

import (
	"time"

	"github.com/evenstep/evenstep/bench/internal/dialect"
	"github.com/evenstep/evenstep/bench/internal/load"
)

const fanoutMembers = 96

var (
	perDelivery = column{"CPU µs/delivery", "cpu_us", "%.3f"}
	p99         = column{"p99 ms", "p99_ms", "%.1f"}
)

var fanout = benchmark{
	timing:  timing{warmup: 2 * time.Second, window: 2 * time.Second},
	columns: []column{perDelivery, perSecond, busy, p99, allocations},
	trials:  fanoutTrials,
	compare: func(r results, s summary) {
		s.put("cpu_vs_floor", r.ratios(perDelivery, "evenstep", "floor"))
		s.put("cpu_vs_best_peer", r.ratios(perDelivery, "evenstep", r.cheapest(perDelivery, "pitaya", "colyseus")))
		s.put("cpu_vs_best_peer_batched", r.ratios(perDelivery, "evenstep", r.cheapest(perDelivery, "pitaya-batched", "colyseus-batched")))
		s.put("p99_ms", r.values(p99, "evenstep"))
	},
}

func measureFanout(t options) func(load.Target, *meter) (sample, error) {
	work := load.Fanout{Members: fanoutMembers, Period: tick, Warmup: t.warmup, Window: t.window}
	return func(target load.Target, m *meter) (sample, error) {
		deliveries, delay, err := work.Run(target, m)
		if err != nil {
			return nil, err
		}
		s, err := m.sample(perDelivery, deliveries, deliveries/(work.Members-1))
		if err != nil {
			return nil, err
		}
		s[p99] = delay.Seconds() * 1e3
		return s, nil
	}
}

func fanoutTrials(t options) []trial {
	row := func(name string, s *server, mode dialect.Mode) trial {
		return trial{name, "floor", s, dialect.Work{Mode: mode, Heartbeat: busyHeartbeat}, measureFanout(t)}
	}
	return []trial{
		row("floor", floor, dialect.Fanout),
		row("evenstep", evenstep, dialect.Fanout),
		row("colyseus-batched", colyseus, dialect.Batched),
		row("pitaya-batched", pitaya, dialect.Batched),
		row("colyseus", colyseus, dialect.Fanout),
		row("pitaya", pitaya, dialect.Fanout),
	}
}
