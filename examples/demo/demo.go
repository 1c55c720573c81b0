// Package demo is the game behind `evenstep demo`: an open world in which
// players and bots walk about, chat, and fight monsters and each other. It uses
// only Evenstep's public packages.
package demo

import (
	"cmp"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/cluster"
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

// MaxFightTime is the longest that a fight may be given, and the default.
const MaxFightTime = 90 * time.Second

// Config sets up a [Game]. The nodes of a cluster share its two stores.
type Config struct {
	Land    *Land
	Replays replay.Store
	Wallets Wallets
	// FightTime is when a fight is drawn, and so how long a drain may wait for one.
	FightTime time.Duration
	// SeatHold is how long a player without a connection stays in a town: 2 minutes by default.
	SeatHold time.Duration
}

// A Game is the demo on one server. Every node of a cluster has the same,
// whatever its role.
type Game struct {
	config  Config
	replays *archive
	module  module
	srv     *evenstep.Server
	fights  *battle.Kind
}

// New returns a game. Give its Handler to a new server, then call Host and
// HostServices, and SetModule when you can.
func New(config Config) *Game {
	config.FightTime = cmp.Or(config.FightTime, MaxFightTime)
	return &Game{config: config, replays: &archive{Store: config.Replays}, module: module{ready: make(chan struct{})}}
}

// HostServices adds what reaches beyond one town: quick matches, the shop,
// gifts and shouts. The server must have joined a cluster, if only one of its own.
func (g *Game) HostServices(node *cluster.Node) {
	g.replays.shared = func() bool { return len(node.Nodes()) > 1 }
	g.hostQuickMatches(node)
	g.hostShop(node)
	g.hostGifts(node)
	g.hostShouts(node)
}

// Host adds the towns and their fights to a server.
func (g *Game) Host(srv *evenstep.Server) {
	g.srv = srv
	g.fights = battle.Host(srv, fight.Game, battle.Config{
		Name: "fight", TickRate: fight.TickRate, SeatHold: fightHold, MaxDuration: 2 * MaxFightTime, Replays: g.replays,
	})
	kind := world.Define(srv, worldKind, world.Config[town, *pb.Being]{
		Map:       &g.config.Land.cells,
		Open:      func(t *town) error { return t.open(g) },
		Save:      (*town).save,
		Restore:   func(t *town, saved []byte) error { return t.restore(g, saved) },
		Join:      (*town).join,
		Rejoin:    (*town).rejoin,
		Leave:     (*town).leave,
		Away:      func(_ *town, e *entity) { e.Edit().Away = true },
		Back:      (*town).back,
		Visible:   (*town).visible,
		OwnerOnly: []string{"cooldowns"},
		Capacity:  capacity,
		SeatHold:  g.config.SeatHold,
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
