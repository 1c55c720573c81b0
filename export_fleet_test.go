package evenstep

import (
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
)

// HeldForFleet is Held for the tables of a node, and of its ends of trunks.
func (srv *Server) HeldForFleet(ends ...fleet.End) (held int) {
	for _, e := range ends {
		held += len(e.(*trunkEnd).logs)
	}
	n := srv.node
	n.seatsMu.RLock()
	defer n.seatsMu.RUnlock()
	return held + len(n.farSeats) + len(n.visiting) + int(srv.holds.Load()+srv.rooms.seats.Load())
}

// Misset puts the server's clock out by d more.
func (srv *Server) Misset(d time.Duration) {
	if old := srv.skew.Load(); old != nil {
		srv.skew.Store(&skew{base: old.at(srv.ownTime()) + d})
	} else {
		srv.bornUnix += d
	}
}
