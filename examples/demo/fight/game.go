// Package fight is the demo's battle: a brawler seen from above, for 1 to 10
// players and up to 12 monsters, on a window of the open world's grid.
//
// The same code runs on the server and, as WebAssembly, in browsers. To keep
// that download small it imports only the simulation kit; package bot plays it.
//
// Distances are in cells from the arena's top left corner, with Y downwards and
// Z as height. Time is in ticks. A frame is a tick of one fighter's own clock,
// which hit-stop freezes and the finisher slows.
package fight

import (
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/sim/physics"
)

// TickRate is the number of ticks in a second.
const TickRate = 30

// Game is the fight. Its set-up data is [Setup.Encode], and its result a [Result].
var Game = sim.Game[Arena, Input]{
	Name: "fight", Version: "1",
	Start: (*Arena).start, Step: (*Arena).step,
	// As assets the tables are part of the game's identity, so a client with
	// other numbers is refused.
	Assets:     &rules,
	NewScratch: func() any { return new(scratch) },
	Events: []any{
		Swing{}, Hit{}, Launch{}, Grab{}, Throw{}, Escape{}, Dodge{}, Heal{},
		Land{}, Break{}, KnockOut{}, Spawn{}, Finisher{}, Result{},
	},
	Exclusive: [][]uint16{{DoAttack, DoLauncher, DoThrow, DoDodge, DoUltimate}},
}

type tick = sim.Tick[Input]

// scratch is memory that a step reuses. Nothing in it outlives the step but the
// guide's cache, which checks itself against the map.
type scratch struct {
	guide   Guide
	world   physics.World
	physics physics.Scratch
	bodies  []physics.ID
	walls   []grid.Cell
	blows   []blow
}

func (a *Arena) step(t *tick) {
	if a.Phase == Over {
		return
	}
	s := t.Scratch.(*scratch)
	a.seat(t)
	for _, c := range t.Commands {
		if c.Player != sim.Server && int(c.Player) < int(a.Players) {
			a.command(t, &a.Fighters[c.Player], c.Kind)
		}
	}
	// Everyone decides, then acts, then moves, and only then do blows land, so
	// that a low index does not strike first.
	for i := range a.Fighters {
		a.decide(t, &a.Fighters[i], &s.guide)
	}
	for i := range a.Fighters {
		a.act(t, &a.Fighters[i])
	}
	a.move(t, s)
	a.strike(t, s)
	a.Tick++
	a.judge(t)
	for i := range a.Fighters {
		a.Fighters[i].show()
	}
}

// seat gives each taken place a fighter, and a vacant one none.
func (a *Arena) seat(t *tick) {
	for i, p := range t.Players[:a.Players] {
		switch f := &a.Fighters[i]; {
		case p.Vacant:
			f.Present = false
			a.contested = a.contested || p.Left
		case p.Joined || !f.Present:
			f.enter(a.freeCell(f.home, f))
			sim.Emit(t, Spawn{Fighter: f.Index})
		}
	}
}
