// Package demo is the game behind `evenstep demo`: an open world in which
// players and bots walk about, chat, and fight monsters and each other. It uses
// only Evenstep's public packages.
package demo

import (
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/world"
)

const (
	worldKind = "town"
	// capacity keeps a crowd playable. Joining by kind opens another world when all are full.
	capacity  = 400
	walkSpeed = 4.5 // cells a second
)

// A Game is the demo on one server.
type Game struct {
	land    *Land
	replays *archive
	module  module
	fights  *battle.Kind
}

// New returns a game that records its fights in replays. Give its Handler to a
// new server, then call Host, and SetModule when you can.
func New(land *Land, replays replay.Store) *Game {
	return &Game{land: land, replays: &archive{Store: replays}, module: module{ready: make(chan struct{})}}
}

// Host adds the game to a server.
func (g *Game) Host(srv *evenstep.Server) {
	g.fights = battle.Host(srv, fight.Game, battle.Config{
		Name: "fight", TickRate: fight.TickRate, SeatHold: fightHold, MaxDuration: 3 * time.Minute, Replays: g.replays,
	})
	kind := world.Define(srv, worldKind, world.Config[town, *pb.Being]{
		Map:       &g.land.cells,
		Open:      func(t *town) error { return t.open(g) },
		Join:      (*town).join,
		Leave:     (*town).leave,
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

	evenstep.OnCall(kind, (*town).startFight)
	evenstep.OnCall(kind, (*town).answer)
	evenstep.OnCall(kind, (*town).listFights)
	evenstep.OnCall(kind, (*town).watchFight)

	evenstep.Handle(srv, enter)
	evenstep.OnCall(kind, (*town).walk)
	evenstep.OnCall(kind, (*town).look)
}
