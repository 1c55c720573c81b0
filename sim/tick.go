package sim

import "iter"

// A Tick is all that one step may read beside the state. It and its slices are
// valid only during the step, which must not change them.
type Tick[Input any] struct {
	// Number counts the match's ticks from 0.
	Number uint64
	// Players holds one entry for each player, in the same order on every tick.
	Players []Player[Input]
	// Commands holds the one-shot commands of all players, in the order in
	// which they take effect.
	Commands []Command
	// Assets is the game's Assets. A Match sets it.
	Assets any
	// Scratch is what the game's NewScratch returned. A Match sets it.
	Scratch any

	events *eventLog
}

// A Player is one player's part in a tick.
type Player[Input any] struct {
	// Held is the stick and the buttons: predicted, and repeated when missing.
	Held Input
	// Away reports that the player's input has stopped coming.
	Away bool
	// Vacant reports that nobody has this place, yet or any more. Held is neutral.
	Vacant bool
	// Joined is set on the tick in which a newcomer takes a vacant place, and
	// Left on the first tick that a place is vacant again.
	Joined, Left bool
}

// Server is the Player of a command that no player sent.
const Server int32 = -1

// A Command is a one-shot input, such as an attack. It is never repeated, and
// never predicted for another player. It is a claim: check Kind and Args.
type Command struct {
	Player int32    // an index into the tick's Players, or Server
	Slot   uint8    // when within the tick it was given
	Kind   uint16   // defined by the game
	Args   [4]int64 // defined by the game: a target, a point, an item
}

// CommandsOf yields the commands of one player, in order.
func (t *Tick[Input]) CommandsOf(player int32) iter.Seq[Command] {
	return func(yield func(Command) bool) {
		for _, c := range t.Commands {
			if c.Player == player && !yield(c) {
				return
			}
		}
	}
}
