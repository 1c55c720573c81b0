package battle

import (
	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/referee"
	"github.com/evenstep/evenstep/sim"
)

// An Outcome is how a match ended.
type Outcome struct {
	Ending Ending
	// Result is the event that the simulation gave to sim.Finish, for
	// sim.ReadEvent, and Hash is that of its last state. They and Basis are set
	// only if the match is Finished.
	Result sim.Event
	Hash   uint64
	Basis  Basis
	// Ticks is the length of the match.
	Ticks uint64
	Seed  uint64
	// Players has everyone who had a place, in the order in which they got it.
	Players []Player
	// Err is why a match Failed.
	Err error
}

// A Result is the last word on a match.
type Result struct {
	// Match is the match's id, and Kind the name of its kind.
	Match, Kind string
	Outcome
}

// A Player is one user's time in one place.
type Player struct {
	UserID string
	Place  int
	// Left is set if they went, or were never seated, before the end.
	Left bool
	// Desynced is set if their simulation was found wrong.
	Desynced bool
}

// A Desync is a disagreement about the state. It may be cheating, or a
// simulation that is not deterministic.
type Desync struct {
	// Tick is the first compared one after which the states differed.
	Tick uint64
	// Players are those who are wrong. In a tie there are none.
	Players []Player
}

// An Ending is why a match is over.
type Ending uint8

// The endings.
const (
	Finished  = Ending(lockstep.Finished)  // the simulation called sim.Finish
	Disputed  = Ending(lockstep.Disputed)  // the results differ, and none has a majority
	Aborted   = Ending(lockstep.Aborted)   // by Match.Abort
	Abandoned = Ending(lockstep.Abandoned) // every player has left
	TooLong   = Ending(lockstep.TooLong)   // Config.MaxDuration or MaxHistory
	Shutdown  = Ending(lockstep.Shutdown)
	Failed    = Ending(lockstep.Failed) // the server's own simulation did
)

func (e Ending) String() string { return lockstep.Ending(e).String() }

// A Basis is how a result was established. A greater one is stronger.
type Basis uint8

// The bases.
const (
	// Unconfirmed is the word of a lone player, or of a minority whom nobody
	// contradicts. It is not to be trusted with rewards.
	Unconfirmed = Basis(referee.Unconfirmed)
	Majority    = Basis(referee.Majority)
	Unanimous   = Basis(referee.Unanimous) // among two or more
	Simulated   = Basis(referee.Simulated) // by the server
)

func (b Basis) String() string { return referee.Basis(b).String() }
