package main

import (
	"errors"
	"time"

	"github.com/evenstep/evenstep/bench/internal/dialect"
	"github.com/evenstep/evenstep/bench/internal/load"
)

var deliveryParts = map[role]column{
	gatewayRole: {"gateway", "gateway_cpu_us", "%.3f"},
	gameRole:    {"game and NATS", "game_cpu_us", "%.3f"},
}

var gateway = benchmark{
	timing:  timing{warmup: 2 * time.Second, window: 4 * time.Second},
	columns: []column{perDelivery, deliveryParts[gatewayRole], deliveryParts[gameRole], perSecond, busy, p99, allocations},
	trials:  gatewayTrials,
	compare: func(r results, s summary) {
		s.put("cpu_vs_direct", r.ratios(perDelivery, "gateway", "direct"))
		s.put("added_p99_ms", r.excesses(p99, "gateway", "direct"))
	},
	// A server that falls behind batches more, and its cost is of another load.
	verify: func(r results) error {
		const due = fanoutMembers * (fanoutMembers - 1) * float64(time.Second/tick)
		return errors.Join(r.expect("direct", perSecond, 0.98*due, 1.02*due), r.expect("gateway", perSecond, 0.98*due, 1.02*due))
	},
}

func gatewayTrials(o options) []trial {
	work, measure := dialect.Work{Mode: dialect.Fanout, Heartbeat: busyHeartbeat}, measureFanout(o)
	return []trial{
		{"direct", "direct", evenstep, work, measure},
		{"gateway", "direct", nodes(layout{gameNodes: 1}), work, func(target load.Target, m *meter) (sample, error) {
			m.closing = func() error {
				_, err := m.askFigures() // for the faults
				return err
			}
			s, err := measure(target, m)
			if err == nil {
				m.split(s, perDelivery, deliveryParts)
			}
			return s, err
		}},
	}
}
