package game

import (
	"math/rand/v2"

	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/sim"
)

// The shape of a battle.
const (
	BattleSize = 10
	BattleRate = 30
)

// A Digest sums up every input so far, so two clients that were told different
// ticks report different hashes.
type Digest struct{ Sum uint64 }

// Tally takes the inputs of the demo's fight and costs next to nothing, so that
// one core can play it 500 times. A relay never runs the simulation.
var Tally = sim.Game[Digest, fight.Input]{
	Name: "tally", Version: "1", Exclusive: fight.Game.Exclusive,
	Step: func(d *Digest, t *sim.Tick[fight.Input]) {
		for _, p := range t.Players {
			d.Sum = d.Sum*65599 + uint64(p.Held.Stick)<<8 + uint64(p.Held.Buttons)
		}
		for _, c := range t.Commands {
			d.Sum = d.Sum*65599 + uint64(c.Player)<<16 + uint64(c.Kind)
		}
	},
}

// A Hand gives inputs at a busy person's pace.
type Hand struct {
	random *rand.Rand
	held   fight.Input
}

// NewHand returns a hand. The same seed gives the same inputs.
func NewHand(seed int) *Hand { return &Hand{random: rand.New(rand.NewPCG(2, uint64(seed)))} }

// Next returns a tick's held input, and a kind of command or fight.DoNothing.
func (h *Hand) Next() (_ fight.Input, command uint16) {
	if h.random.IntN(3) == 0 {
		h.held.Stick = uint8(h.random.IntN(fight.Directions + 1))
	}
	if h.random.IntN(20) == 0 {
		h.held.Buttons ^= fight.HoldRun
	}
	if h.random.IntN(15) == 0 {
		command = fight.DoAttack + uint16(h.random.IntN(int(fight.DoPotion)))
	}
	return h.held, command
}
