// Package demo is the game behind `evenstep demo`: an open world in which
// players and bots walk about and chat among wandering monsters. It uses only
// Evenstep's public packages.
package demo

import (
	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/world"
)

const (
	worldKind = "town"
	// capacity keeps a crowd playable. Joining by kind opens another world when all are full.
	capacity  = 400
	walkSpeed = 4.5 // cells a second
)

// Host adds the game to a server. Serve [Page] as its Config.HTTP.
func Host(srv *evenstep.Server, land *Land) {
	kind := world.Define(srv, worldKind, world.Config[town, *pb.Being]{
		Map:       &land.cells,
		Open:      func(t *town) error { return t.open(land) },
		Join:      (*town).join,
		Away:      func(_ *town, e *entity) { e.Edit().Away = true },
		Back:      (*town).back,
		Visible:   (*town).visible,
		OwnerOnly: []string{"cooldowns"},
		Capacity:  capacity,
		Movement:  world.Movement{Speed: walkSpeed},
		// The first two rings cover the page's picture, and the last its minimap.
		Interest: world.Interest{Tiers: []world.Tier{{Radius: 18, Rate: 15}, {Radius: 26, Rate: 5}, {Radius: 36, Rate: 1}, {Radius: 48}}},
	})
	evenstep.OnCall(kind, (*town).rename)
	evenstep.OnCall(kind, (*town).count)
	evenstep.OnCall(kind, (*town).scenery)
	evenstep.OnCall(kind, (*town).workGate)
	evenstep.OnCall(kind, (*town).useSkill)
	evenstep.On(kind, (*town).say)

	evenstep.Handle(srv, enter)
	evenstep.OnCall(kind, (*town).walk)
	evenstep.OnCall(kind, (*town).look)
}
