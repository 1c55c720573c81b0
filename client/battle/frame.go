package battle

import (
	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/player"
	"github.com/evenstep/evenstep/rollback"
	"github.com/evenstep/evenstep/sim"
)

// A Frame is what to draw. Only read its states.
type Frame[State any] struct {
	Phase Phase
	// Progress is how much of catching up is done, from 0 to 1.
	Progress float64
	// Tick is how many ticks Current has been through.
	Tick uint64
	// Draw Blend, from 0 to 1, of the way from Previous to Current.
	Previous, Current *State
	Blend             float64
	// Mispredicted and Corrected are nil unless this frame rolled back. They are
	// one tick as it was shown and as it is now, for a rollback.Smoother.
	Mispredicted, Corrected *State
	// Events has each of the simulation's as predicted, and later as confirmed
	// or cancelled. While catching up, they are old news.
	Events  []rollback.Event
	Notices []Notice
}

// A Phase is where a client stands in its match.
type Phase uint8

// The phases.
const (
	Waiting    = Phase(player.Waiting) // for the others to load
	CatchingUp = Phase(player.CatchingUp)
	Playing    = Phase(player.Playing)
	Settling   = Phase(player.Finished) // the final tick is confirmed; the server has yet to say so
	Over       = Phase(player.Over)
)

func (p Phase) String() string {
	return [...]string{"waiting", "catching up", "playing", "settling", "over"}[p]
}

// A Notice tells what became of a command.
type Notice struct {
	ID   uint64
	Kind uint16
	Fate Fate
	// Tick is the one that it ran on, if it did.
	Tick uint64
}

// A Fate is that a command ran, or why it never will.
type Fate uint8

// The fates.
const (
	Ran      = Fate(lockstep.Ran)
	Late     = Fate(lockstep.Late)     // beyond the server's tolerance
	Excluded = Fate(lockstep.Excluded) // its tick had another of its group
	TooMany  = Fate(lockstep.TooMany)  // its tick was full, or the server's CommandBytes were spent
	Early    = Fate(lockstep.Early)    // too far ahead of the server
	Ended    = Fate(lockstep.Ended)    // the match or the seat ended before any other news of it
)

func (f Fate) String() string { return lockstep.Fate(f).String() }

// An Outcome is the server's word on a match.
type Outcome struct {
	Ending Ending
	Ticks  uint64
	// Result is the final event, for sim.ReadEvent, and Hash that of the last
	// state. They are set only if the match is Finished.
	Result sim.Event
	Hash   uint64
}

// An Ending is why a match is over. The server's package battle explains each.
type Ending uint8

// The endings.
const (
	Finished  = Ending(lockstep.Finished)
	Disputed  = Ending(lockstep.Disputed)
	Aborted   = Ending(lockstep.Aborted)
	Abandoned = Ending(lockstep.Abandoned)
	TooLong   = Ending(lockstep.TooLong)
	Shutdown  = Ending(lockstep.Shutdown)
	Failed    = Ending(lockstep.Failed)
)

func (e Ending) String() string { return lockstep.Ending(e).String() }

// Stats are a client's figures. Counts are of ticks unless they say otherwise.
type Stats struct {
	rollback.Stats
	Confirmed, Displayed uint64
	// Hash is this client's newest confirmed one, of the state after HashTicks ticks.
	Hash, HashTicks uint64
	// Frozen is for how long the display stood still for want of confirmed ticks.
	Frozen uint64
	// Inputs is how many were given, and Late how many ticks closed without one.
	Inputs, Late uint64
	// Lead is the mean time by which inputs came early to the server, in ticks.
	Lead float64
	// Prediction and Delay are the present depth of prediction and input delay.
	Prediction, Delay int
	// CommandsRun and CommandsDropped count commands by their fate.
	CommandsRun, CommandsDropped uint64
	// Malformed counts messages from the server that made no sense.
	Malformed uint64
	// Resyncs counts the times that the server replaced a wrong state.
	Resyncs uint64
}
