package load

import "fmt"

// Joins is a closed loop: clients that have logged in each ask for a seat once,
// AtOnce of them at a time. A client's Send asks, and it delivers when seated.
type Joins struct{ Connections, AtOnce int }

// Run measures from the first request until every client has a seat.
func (j Joins) Run(t Target, meter Meter) error {
	s, asked, seated := new(swarm), 0, 0
	return s.run(t, j.Connections, func() {
		for _, c := range s.conns {
			c.deliver = func([]byte) { seated++ }
		}
		s.fail(nil, meter.Begin())
		for seated < j.Connections && s.err == nil {
			for ; asked < min(seated+j.AtOnce, j.Connections); asked++ {
				c := s.conns[asked]
				s.fail(c, c.Send(nil))
				s.flush(c)
			}
			if before := seated; !s.pollUntil(loginTimeout, func() bool { return seated > before }) {
				s.fail(nil, fmt.Errorf("after %d seats, none came for %v", seated, loginTimeout))
			}
		}
		s.fail(nil, meter.End())
	})
}
