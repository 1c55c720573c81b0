// Package duel is the fight. The same code runs on the server and, as
// WebAssembly, in every browser, so it uses no floats, maps or clocks:
// `evenstep vet ./duel` checks that.
package duel

import (
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/fixed"
)

// Game is what the server hosts and `evenstep dev` builds for the page.
// Raise Version when a rule changes.
var Game = sim.Game[Arena, Input]{
	Name: "duel", Version: "1",
	Start: (*Arena).Start, Step: (*Arena).Step,
	Events: []any{Hit{}, Result{}},
}

// Lengths are in metres, and times in ticks, of which a second has 30.
const (
	wall      = 7 * fixed.One
	walkSpeed = fixed.One / 6
	jumpSpeed = fixed.One / 2
	gravity   = fixed.One / 20
	reach     = 3 * fixed.One / 2
	fightTime = 60 * 30
)

// Input is what a player holds down. The other player's is predicted to stay the same.
type Input struct {
	Move int8 // left is negative
	Jump bool
}

// Punch is a command: a tap, which is never predicted or repeated.
const Punch = 1

// Arena is the whole state. Being a plain struct, it can be saved, rolled back and hashed.
type Arena struct {
	Fighters  [2]Fighter
	TicksLeft int32
}

// A Fighter is one player's body.
type Fighter struct {
	X, Y, Rise fixed.Num
	HP         int32
	Swing      sim.Timer // runs from a punch until the next is allowed
}

// Hit is an event for the page to show.
type Hit struct{ Target, Damage int32 }

// Result ends the fight. Winner is a player's place, or -1 for a draw.
type Result struct{ Winner int32 }

// Start makes the state of tick 0.
func (a *Arena) Start(sim.Setup) {
	a.Fighters[0] = Fighter{X: -2 * fixed.One, HP: 100}
	a.Fighters[1] = Fighter{X: 2 * fixed.One, HP: 100}
	a.TicksLeft = fightTime
}

// Step runs one tick, and runs it again whenever a prediction was wrong.
func (a *Arena) Step(t *sim.Tick[Input]) {
	for i, player := range t.Players {
		a.Fighters[i].move(player.Held)
		if player.Left {
			a.Fighters[i].HP = 0
		}
	}
	for _, command := range t.Commands {
		if command.Kind == Punch && command.Player != sim.Server {
			a.punch(t, command.Player)
		}
	}
	a.TicksLeft--
	if a.TicksLeft == 0 || a.Fighters[0].HP == 0 || a.Fighters[1].HP == 0 {
		sim.Finish(t, Result{Winner: a.leader()})
	}
}

func (f *Fighter) move(held Input) {
	f.Swing.Advance(1)
	direction := fixed.FromInt(held.Move).Sign() // a client may send any number
	f.X = f.X.Add(direction.Mul(walkSpeed)).Clamp(-wall, wall)
	if held.Jump && f.Y == 0 {
		f.Rise = jumpSpeed
	}
	f.Y += f.Rise
	f.Rise -= gravity
	if f.Y <= 0 {
		f.Y, f.Rise = 0, 0
	}
}

func (a *Arena) punch(t *sim.Tick[Input], player int32) {
	f, foe := &a.Fighters[player], &a.Fighters[1-player]
	if f.Swing.Running() {
		return
	}
	f.Swing.Start(10)
	if (foe.X-f.X).Abs() > reach || (foe.Y-f.Y).Abs() > reach {
		return
	}
	damage := int32(20)
	foe.HP = max(foe.HP-damage, 0)
	sim.Emit(t, Hit{Target: 1 - player, Damage: damage})
}

func (a *Arena) leader() int32 {
	switch lead := a.Fighters[0].HP - a.Fighters[1].HP; {
	case lead > 0:
		return 0
	case lead < 0:
		return 1
	}
	return -1
}
