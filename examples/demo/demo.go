// Package demo is the game behind `evenstep demo`: a plaza in which players and
// bots walk about and chat. It uses only Evenstep's public packages.
package demo

import (
	"github.com/evenstep/evenstep"
)

const (
	roomKind = "plaza"
	// capacity is as many as the picture holds. Joining by kind opens another
	// plaza when all are full.
	capacity = 40
)

// Host adds the game to a server. Serve [Page] as its Config.HTTP.
func Host(srv *evenstep.Server) {
	kind := evenstep.DefineRoom(srv, roomKind, evenstep.RoomConfig[plaza]{
		New:      newPlaza,
		Join:     (*plaza).join,
		Leave:    (*plaza).leave,
		Away:     (*plaza).announce,
		Back:     (*plaza).back,
		Capacity: capacity,
		// Nothing is simulated: the tick only gathers broadcasts into one write.
		TickRate: 20,
	})
	evenstep.OnCall(kind, (*plaza).move)
	evenstep.OnCall(kind, (*plaza).rename)
	evenstep.On(kind, (*plaza).say)
}
