package battle

import (
	"errors"
	"fmt"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/moments"
	"github.com/evenstep/evenstep/internal/referee"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
)

// An Outcome is how a match ended.
type Outcome struct {
	Ending Ending
	// Provisional is set if a worker has yet to verify it, or a shutdown came
	// while it was being settled, or this node has lost touch with the match's.
	// The [Result] may differ.
	Provisional bool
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
	// Err is why a match Failed, or why its result was refused.
	Err error
}

func (o *Outcome) finish(d *sim.Description, result lockstep.Result, basis Basis) {
	o.Ending, o.Hash, o.Basis, o.Ticks = Finished, result.Hash, basis, result.Ticks
	o.Result = d.Event(result.Kind, []byte(result.Data))
	o.Result.ID.Tick, o.Result.Final = result.Ticks-1, true
}

func (o *Outcome) result() lockstep.Result {
	return lockstep.Result{Ticks: o.Ticks, Hash: o.Hash, Kind: o.Result.Kind, Data: string(o.Result.Data)}
}

// failure returns the ending for an error of the server's simulation.
func failure(err error) Ending {
	if errors.Is(err, moments.ErrRejected) {
		return Disputed
	}
	return Failed
}

// A Result is the last word on a match.
type Result struct {
	// Match is the match's id, and Kind the name of its kind.
	Match, Kind string
	// Identity is the version of the simulation that it ran.
	Identity sim.Identity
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

// A Desync says that a player's state is not the one that the server simulated.
// It may be cheating, or a simulation that is not deterministic.
type Desync struct {
	Player Player
	// Divergence has the ticks among which it began, and the fields that differ
	// if the client showed its state. Of two values the client's comes first.
	replay.Divergence
}

// String returns a sentence, and then a line for each field.
func (d Desync) String() string {
	return fmt.Sprintf("%q vs the server: %v", d.Player.UserID, &d.Divergence)
}

// An Ending is why a match is over.
type Ending uint8

// The endings.
const (
	Finished  = Ending(lockstep.Finished)  // the simulation called sim.Finish
	Disputed  = Ending(lockstep.Disputed)  // no result stands: it was refused, or is a provisional tie
	Aborted   = Ending(lockstep.Aborted)   // by Match.Abort
	Abandoned = Ending(lockstep.Abandoned) // every player has left
	TooLong   = Ending(lockstep.TooLong)   // Config.MaxDuration or MaxHistory
	Shutdown  = Ending(lockstep.Shutdown)  // or a crash of the server, or the loss of its node
	Failed    = Ending(lockstep.Failed)    // the server's own simulation did
)

func (e Ending) String() string { return lockstep.Ending(e).String() }

// A Basis is how a result was established. A greater one is stronger.
type Basis uint8

// The bases.
const (
	// Unconfirmed is the word of a lone player. Like Majority it is only ever provisional.
	Unconfirmed = Basis(referee.Unconfirmed)
	Majority    = Basis(referee.Majority)
	Unanimous   = Basis(referee.Unanimous) // all who played, and two or more
	Simulated   = Basis(referee.Simulated) // by the server
	Verified    = Simulated + 1            // by a worker, from the replay
)

func (b Basis) String() string {
	if b == Verified {
		return "verified"
	}
	return referee.Basis(b).String()
}
