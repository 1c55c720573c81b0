package load

import (
	"fmt"
	"time"
)

// Idle logs clients in and then exchanges only heartbeats.
type Idle struct {
	Connections int
	Heartbeat   time.Duration
	Window      time.Duration // from the last login
}

// Run calls measure at the end of the window, with every client connected. It
// fails if one was dropped or no longer hears heartbeats.
func (i Idle) Run(t Target, measure func() error) error {
	s := &swarm{}
	return s.run(t, i.Connections, func() {
		s.pollFor(i.Window, nil)
		for _, c := range s.conns {
			if silence := s.now - c.heard; silence > 2*i.Heartbeat {
				s.fail(c, fmt.Errorf("heard no heartbeat for %v", silence))
			}
		}
		if s.err == nil {
			s.fail(nil, measure())
		}
	})
}
