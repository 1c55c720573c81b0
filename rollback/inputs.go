package rollback

import (
	"bytes"
	"errors"
	"slices"
	"strconv"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/sim"
)

// A frame is all that is kept of one tick.
type frame struct {
	tick  uint64
	given sim.Inputs
	known []bool     // by player: given has their input
	used  sim.Inputs // what the tick was last simulated with

	events []told
	bytes  []byte // their data
	hash   uint64
	hashed bool
}

func (e *Engine) frame(tick uint64) *frame {
	f := &e.frames[tick%uint64(len(e.frames))]
	if f.tick != tick {
		f.tick, f.given.Commands, f.events, f.bytes = tick, f.given.Commands[:0], f.events[:0], f.bytes[:0]
		clear(f.known)
	}
	return f
}

func (e *Engine) newInputs() sim.Inputs {
	return sim.Inputs{Held: make([]byte, e.players*e.inputSize), Presence: make([]sim.Presence, e.players), Commands: make([]sim.Command, 0, 4)}
}

func copyInputs(to, from *sim.Inputs) {
	to.Number, to.Commands = from.Number, append(to.Commands[:0], from.Commands...)
	copy(to.Held, from.Held)
	copy(to.Presence, from.Presence)
}

// An Input is one player's part of a tick.
type Input struct {
	// Held is the encoding of the game's input type. Nil is neutral.
	Held     []byte
	Presence sim.Presence
	// Commands need no Player.
	Commands []sim.Command
}

func refusal(tick uint64, why string) error {
	return errors.New("rollback: the input for tick " + strconv.FormatUint(tick, 10) + " " + why)
}

// SetInput gives or replaces one player's input for a tick from Buffered to
// before Horizon. The player may be sim.Server, of whom only commands count.
//
// Without one, a player is predicted to hold what they held on the tick before,
// and to give no command.
func (e *Engine) SetInput(tick uint64, player int32, in Input) error {
	switch {
	case tick < e.buffered:
		return refusal(tick, "comes after the tick was confirmed")
	case tick >= e.Horizon():
		return refusal(tick, "is beyond the horizon; call Advance first")
	case player < sim.Server || int(player) >= e.players:
		return refusal(tick, "is from a player who is not in the match")
	case in.Held != nil && len(in.Held) != e.inputSize:
		return refusal(tick, "is not "+strconv.Itoa(e.inputSize)+" bytes long")
	}
	f := e.frame(tick)
	if player != sim.Server {
		held := f.given.Held[int(player)*e.inputSize:][:e.inputSize]
		clear(held[copy(held, in.Held):])
		f.known[player], f.given.Presence[player] = true, in.Presence
	}
	f.given.Commands = slices.DeleteFunc(f.given.Commands, func(c sim.Command) bool { return c.Player == player })
	for _, c := range in.Commands {
		c.Player = player
		f.given.Commands = append(f.given.Commands, c)
	}
	lockstep.Order(f.given.Commands, e.seed, tick)
	e.changed = min(e.changed, tick)
	return nil
}

// Confirm gives the final inputs of the tick numbered Buffered, as a server
// closed it. They replace whatever SetInput gave.
func (e *Engine) Confirm(in *sim.Inputs) error {
	switch err := e.checkShape(in); {
	case err != nil:
		return err
	case in.Number != e.buffered:
		return refusal(in.Number, "is confirmed out of turn")
	case in.Number >= e.Horizon():
		return refusal(in.Number, "is beyond the horizon; call Advance first")
	}
	copyInputs(&e.frame(in.Number).given, in)
	e.changed = min(e.changed, in.Number)
	e.buffered++
	return nil
}

// ConfirmUpTo makes the inputs of all ticks before that one final as they
// stand, predictions included. It is for sources that have no server.
func (e *Engine) ConfirmUpTo(tick uint64) error {
	if tick > e.Horizon() {
		return refusal(tick-1, "is beyond the horizon; call Advance first")
	}
	for e.buffered < tick {
		if err := e.Confirm(e.inputsOf(e.buffered)); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) checkShape(in *sim.Inputs) error {
	if len(in.Presence) != e.players || len(in.Held) != e.players*e.inputSize {
		return refusal(in.Number, "is not that of "+strconv.Itoa(e.players)+" players")
	}
	return nil
}

// inputsOf returns the best inputs for a tick, valid until the next call. Those
// of the tick before must be final or up to date in its frame's used.
func (e *Engine) inputsOf(tick uint64) *sim.Inputs {
	f := e.frame(tick)
	if tick < e.buffered {
		return &f.given
	}
	before := &e.origin
	if tick > e.buffered {
		before = &e.frame(tick - 1).used
	} else if tick > e.first {
		before = &e.frame(tick - 1).given
	}
	g := &e.guess
	g.Number, g.Commands = tick, append(g.Commands[:0], f.given.Commands...)
	copy(g.Held, before.Held)
	for i, known := range f.known {
		if g.Presence[i] = before.Presence[i] & lockstep.Lasting; known {
			g.Presence[i] = f.given.Presence[i]
			copy(g.Held[i*e.inputSize:][:e.inputSize], f.given.Held[i*e.inputSize:])
		}
	}
	return g
}

// firstWrong returns the first displayed tick that ran with other inputs than
// it would now, or never.
func (e *Engine) firstWrong() uint64 {
	tick := e.changed
	for e.changed = never; tick < e.displayed; tick++ {
		best, used := e.inputsOf(tick), &e.frame(tick).used
		if !bytes.Equal(best.Held, used.Held) || !slices.Equal(best.Presence, used.Presence) || !slices.Equal(best.Commands, used.Commands) {
			return tick
		}
	}
	return never
}
