package load

import (
	"fmt"
	"time"
)

// Idle logs clients in and then exchanges only heartbeats.
type Idle struct {
	Connections    int
	Heartbeat      time.Duration
	Warmup, Window time.Duration // from the last login
}

// Run calls meter.End with every client connected. It fails if one was dropped or
// no longer hears heartbeats.
func (i Idle) Run(t Target, meter Meter) error {
	s := &swarm{}
	return s.run(t, i.Connections, func() {
		s.pollFor(i.Warmup, nil)
		s.fail(nil, meter.Begin())
		s.pollFor(i.Window, nil)
		for _, c := range s.conns {
			if silence := s.now - c.heard; silence > 2*i.Heartbeat {
				s.fail(c, fmt.Errorf("heard no heartbeat for %v", silence))
			}
		}
		if s.err == nil {
			s.fail(nil, meter.End())
		}
	})
}
