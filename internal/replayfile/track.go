package replayfile

import (
	"errors"
	"slices"

	"github.com/evenstep/evenstep/sim"
)

const commandCost = 40 // a sim.Command in memory

// A Track holds the inputs of consecutive ticks.
type Track struct {
	first         uint64
	players, size int
	held          []byte
	presence      []sim.Presence
	ends          []uint32 // by tick, into commands
	commands      []sim.Command
}

// NewTrack returns an empty track for a match.
func NewTrack(h *Header) Track {
	return Track{first: h.FirstTick, players: int(h.Players), size: h.Description.InputSize}
}

// ChunkSize is how many bytes of records are gathered before they are written.
const ChunkSize = 64 << 10

// First returns the number of the first tick.
func (t *Track) First() uint64 { return t.first }

// Next returns the number of the tick after the last.
func (t *Track) Next() uint64 { return t.first + uint64(len(t.ends)) }

// Memory returns how many bytes the inputs take.
func (t *Track) Memory() int {
	return len(t.held) + len(t.presence) + 4*len(t.ends) + commandCost*len(t.commands)
}

// Restart empties the track, keeping its memory, for ticks from first on.
func (t *Track) Restart(first uint64) {
	t.first, t.held, t.presence, t.ends, t.commands = first, t.held[:0], t.presence[:0], t.ends[:0], t.commands[:0]
}

// Grow makes room for so many more ticks and commands.
func (t *Track) Grow(n int) {
	t.held, t.presence = slices.Grow(t.held, n*t.players*t.size), slices.Grow(t.presence, n*t.players)
	t.ends, t.commands = slices.Grow(t.ends, n), slices.Grow(t.commands, n)
}

// Append copies the next tick's inputs.
func (t *Track) Append(in *sim.Inputs) error {
	switch {
	case in.Number != t.Next():
		return errors.New("got tick " + itoa(in.Number) + " where tick " + itoa(t.Next()) + " is due")
	case in.Number >= MaxTicks:
		return errors.New("a replay holds at most " + itoa(MaxTicks) + " ticks")
	case len(in.Presence) != t.players || len(in.Held) != t.players*t.size:
		return errors.New("the inputs of tick " + itoa(in.Number) + " are not those of " + itoa(t.players) + " players")
	case len(in.Commands) > MaxCommands:
		return errors.New("tick " + itoa(in.Number) + " has more than " + itoa(MaxCommands) + " commands")
	}
	for _, c := range in.Commands {
		if c.Player < sim.Server || int(c.Player) >= t.players {
			return errors.New("tick " + itoa(in.Number) + " has a command from player " + itoa(c.Player) + " in a match of " + itoa(t.players))
		}
	}
	t.held, t.presence = append(t.held, in.Held...), append(t.presence, in.Presence...)
	t.commands = append(t.commands, in.Commands...)
	t.ends = append(t.ends, uint32(len(t.commands)))
	return nil
}

// At returns the inputs of a tick from First to before Next, in the track's memory.
func (t *Track) At(tick uint64) sim.Inputs {
	i, row := int(tick-t.first), t.players*t.size
	var start uint32
	if i > 0 {
		start = t.ends[i-1]
	}
	return sim.Inputs{
		Number: tick, Held: slices.Clip(t.held[i*row:][:row]), Presence: slices.Clip(t.presence[i*t.players:][:t.players]),
		Commands: slices.Clip(t.commands[start:t.ends[i]]),
	}
}
