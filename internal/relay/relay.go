// Package relay is the server's side of a battle, as a state machine: it gathers
// inputs, closes ticks and sends them to players and spectators.
//
// It knows nothing of the simulation or of who is right, which is the
// referee's job. Times are nanoseconds from any origin.
package relay

import (
	"cmp"
	"errors"
	"slices"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/sim"
)

const (
	// MaxLead is how many ticks may close ahead of the clock.
	MaxLead = 2
	// countdown lets the clients set their clocks before tick 0.
	countdown = lockstep.Second / 2
	// repayWait is how many closed ticks make up for one that a player was waited for.
	repayWait = 2
	// maxServerCommands is how many may wait for a tick.
	maxServerCommands = 256
	// DefaultCommandBytes is the default of Config.CommandBytes.
	DefaultCommandBytes = 512
)

// Config describes a match. Its counts are ticks.
type Config struct {
	Identity  sim.Identity
	Rules     lockstep.Rules
	Exclusive [][]uint16
	Seed      uint64
	Data      []byte
	// Taken says which places have a player at the start.
	Taken []bool

	// CommandBytes is what one player's commands may add to the ticks in a
	// second. Everyone downloads each tick several times over.
	CommandBytes int

	Repeat         int // for how long a missing held input is repeated
	LoadTimeout    int
	StrictTimeout  int
	SpectatorDelay int

	// OnTick gets each tick as it closes, valid during the call. It may call End.
	OnTick func(*sim.Inputs)
	// OnRollback, if set, gets the depth in ticks of each rollback that is inferred.
	OnRollback func(ticks int)
	// Snapshot, if set, appends the state after the newest tick.
	Snapshot func(buf []byte) ([]byte, error)
}

// Stats counts what the relay has refused or made up for.
type Stats struct {
	Ticks, LateInputs, LateCommands, Fills, Snapshots uint64
	Dropped                                           [lockstep.Ended]uint64 // commands, by fate
}

// A Relay runs one match. It belongs to one goroutine.
type Relay struct {
	config Config
	rules  *lockstep.Rules
	places []place
	peers  []*Peer // players first

	history      *lockstep.History
	before, tick *lockstep.Tick
	fromServer   []sim.Command
	surprises    [lockstep.MaxAhead]surprise
	snapshot     lockstep.Piece // the newest, while it is fresh

	started bool
	waited  int   // calls of Advance while players load
	due     int64 // how many ticks' time is up; negative in the countdown
	now     int64 // of the last Advance, at which the tick due-1 was up
	end     lockstep.End

	input  lockstep.Input
	writer lockstep.Writer
	stats  Stats
}

// New returns a relay that waits for its players to load.
func New(config Config) *Relay {
	r := &Relay{config: config, places: make([]place, config.Rules.Players)}
	r.rules, r.config.CommandBytes = &r.config.Rules, cmp.Or(config.CommandBytes, DefaultCommandBytes)
	r.history, r.before, r.tick = lockstep.NewHistory(r.rules, 0), r.rules.NewTick(), r.rules.NewTick()
	for i := range r.places {
		r.places[i] = place{
			taken: config.Taken[i], present: config.Taken[i],
			ring: make([]byte, lockstep.MaxAhead*r.rules.InputSize), held: make([]byte, r.rules.InputSize),
			queue: make([]queued, 0, 8), credit: r.fullCredit(),
		}
	}
	return r
}

// Ticks returns how many ticks have closed, which is the number of the open one.
func (r *Relay) Ticks() uint64 { return r.history.End() }

// History returns the closed ticks, for another goroutine to read.
func (r *Relay) History() *lockstep.History { return r.history.Clone() }

// HistorySize returns the bytes that all closed ticks take.
func (r *Relay) HistorySize() int { return r.history.Size(0, r.Ticks()) }

// Stats returns the counts since the last call.
func (r *Relay) Stats() Stats {
	stats := r.stats
	r.stats = Stats{}
	return stats
}

// Advance moves the clock on by one tick, closes what can close, and sends to
// every peer. Call it once a period. The match's clock counts these calls, so a
// server that stalls does not make everyone late.
func (r *Relay) Advance(now int64) {
	if r.now = now; r.Ticks() > r.snapshot.Tick+uint64(r.rules.Rate) {
		r.snapshot = lockstep.Piece{}
	}
	switch {
	case r.end.Ending != 0:
	case r.started:
		r.run()
	default:
		r.load()
	}
	if r.started || r.end.Ending != 0 {
		for _, p := range r.peers {
			r.send(p)
		}
	}
}

func (r *Relay) load() {
	r.waited++
	loading := func(pl *place) bool { return pl.taken && (pl.peer == nil || !pl.peer.ready) }
	for i := range r.places {
		if loading(&r.places[i]) && r.waited <= r.config.LoadTimeout {
			return
		}
	}
	for i := range r.places {
		r.places[i].away = loading(&r.places[i])
	}
	r.started, r.due = true, -int64(r.rules.Ticks(countdown))
}

func (r *Relay) run() {
	for r.due++; r.end.Ending == 0 && r.Ticks() < lockstep.MaxTicks; r.close() {
		open := int64(r.Ticks())
		if open >= r.due {
			if r.due < 0 || open >= r.due+MaxLead || !r.complete() {
				return
			}
		} else if r.rules.Strict && r.wait() {
			r.due = open // the clock waits too
			return
		}
	}
}

// complete reports whether the open tick has every player's input.
func (r *Relay) complete() (any bool) {
	for i := range r.places {
		if pl := &r.places[i]; pl.taken {
			if any = true; !pl.has(r.Ticks()) {
				return false
			}
		}
	}
	return any
}

// wait reports whether a strict tick stays open for another period, and charges
// that to whoever it lacks. A timeout for each tick alone would let a player
// who always just meets it slow the match to a tick in so many seconds.
func (r *Relay) wait() (waits bool) {
	open := r.Ticks()
	for i := range r.places {
		pl := &r.places[i]
		if pl.taken && !pl.has(open) && !pl.away && open >= pl.floor && pl.owed+repayWait <= repayWait*r.config.StrictTimeout {
			pl.owed, waits = pl.owed+repayWait, true
		}
	}
	return waits
}

func (r *Relay) close() {
	r.before, r.tick = r.tick, r.before
	t := r.tick
	n := min(len(r.fromServer), lockstep.MaxCommands)
	t.Number, t.Commands, t.Drops = r.Ticks(), append(t.Commands[:0], r.fromServer[:n]...), t.Drops[:0]
	r.fromServer = slices.Delete(r.fromServer, 0, n)
	for i := range r.places {
		r.fill(i, t)
	}
	lockstep.Order(t.Commands, r.config.Seed, t.Number)
	r.history.Append(&r.before.Inputs, t)
	r.noteSurprises(t)
	r.stats.Ticks++
	if r.config.OnTick != nil {
		r.config.OnTick(&t.Inputs)
	}
}

// ErrBacklog refuses a server's command while too many wait.
var ErrBacklog = errors.New("battle: 256 of the server's commands are waiting, and a tick takes 16")

// Command puts a command of the server's into the next tick that has room.
func (r *Relay) Command(kind uint16, args [4]int64) error {
	if len(r.fromServer) == maxServerCommands {
		return ErrBacklog
	}
	r.fromServer = append(r.fromServer, sim.Command{Player: sim.Server, Kind: kind, Args: args})
	return nil
}

// End stops closing ticks and tells every peer. Advance goes on serving those
// who are behind.
func (r *Relay) End(end lockstep.End) {
	r.end = end
	for _, p := range r.peers {
		r.sendEnd(p)
	}
}

// Drained reports whether every peer that has loaded has all of an ended match.
func (r *Relay) Drained() bool {
	return r.end.Ending != 0 && !slices.ContainsFunc(r.peers, func(p *Peer) bool { return p.ready && p.acked < r.end.Ticks })
}
