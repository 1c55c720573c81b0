package battle

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"runtime"
	"time"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
)

// Trust is how a kind of battle establishes its results. See docs/trust.md.
type Trust uint8

// The modes of trust.
const (
	// Vote takes the players' word if all who played agree, and otherwise re-simulates.
	Vote Trust = iota
	// Live runs each match on the server too, whose word beats any majority.
	Live
	// Deferred votes for a provisional outcome. The result is the verdict of a
	// worker on the match's replay.
	Deferred
)

// The limits of a match.
const (
	MaxPlayers = lockstep.MaxPlayers
	// MaxData is the longest set-up data, in bytes.
	MaxData = lockstep.MaxData
)

// A Remedy is what becomes of a player whose state is found wrong.
type Remedy uint8

// The remedies.
const (
	// Resync sends the true state. The fourth time it removes the player.
	Resync Remedy = iota
	// Remove takes the seat away, with wire.ErrOutOfStep.
	Remove
	// Keep leaves it to OnDesync, which has Match.Resync and Match.Remove.
	Keep
)

// Config describes a kind of battle. Every field is optional.
type Config struct {
	// Name is the kind of its rooms. The default is the simulation's name.
	Name string
	// TickRate is 1 to 120: 30 by default.
	TickRate int
	// Slots is how finely a tick orders its commands, 1 to 16: 3.
	Slots int
	// CommandsPerTick bounds one player's commands in a tick, 1 to 16: 4.
	CommandsPerTick int
	// CommandBytes bounds what one player's commands add to the ticks, and so
	// to everyone's download, in a second: 512, with twice that at once, and at
	// most 65,536. A command takes about 2, and its arguments what they need.
	CommandBytes int
	// Repeat is how long a missing held input is repeated before it turns
	// neutral and the player is away: 250 ms.
	Repeat time.Duration
	// Tolerance is how late a command may still run, at most 128 ticks: 300 ms.
	Tolerance time.Duration

	// Strict makes each tick wait for every player who is not away, for up to
	// StrictTimeout: 5 s. Whoever is missing then is away. A player's waits add
	// up, and two closed ticks make up for one that they held up.
	Strict        bool
	StrictTimeout time.Duration

	// Trust is how results are established: by Vote unless it is set.
	Trust Trust
	// Remedy is Resync unless it is set.
	Remedy Remedy
	// Resimulations is how many may run at once: half of GOMAXPROCS.
	Resimulations int
	// Check, if set, gets each confirmed event, and an error from it makes
	// the match Disputed. With Live it runs on the match's loop. With Vote it
	// has every match re-simulated. With Deferred, set replay.Worker's instead.
	Check func(replay.Moment) error
	// HashEvery is how many ticks lie between compared hashes: a second's worth.
	HashEvery int

	// LoadTimeout is how long a match waits for its players to load: 15 s.
	LoadTimeout time.Duration
	// SeatHold is that of evenstep.RoomConfig: how long a disconnected player
	// keeps their place.
	SeatHold time.Duration
	// MaxDuration, 30 minutes by default and at most 1,048,575 ticks, and
	// MaxHistory, 16 MiB of packed ticks and at most 256, end a match as TooLong.
	// The time counts from Start.
	MaxDuration time.Duration
	MaxHistory  int

	// Spectators is the most in one match: 100. They see it SpectatorDelay late.
	Spectators     int
	SpectatorDelay time.Duration

	// Replays, if set, gets a replay of every match, under the match's id.
	Replays replay.Store
	// Module is what `evenstep build` made of a game that is hosted natively.
	// It is kept beside the replays, so that they outlive the game's code. A
	// wasmhost.Module brings its own, and its Matches tells if this one is stale.
	Module []byte
	// Uploads, if set, takes the recordings of clients that were out of step.
	// They are only their word, so it must not be the store of Replays.
	Uploads replay.Store
	// UploadBytes, 256 MiB, and UploadBytesPerUser, 4 MiB, bound a day's uploads.
	UploadBytes, UploadBytesPerUser int64

	// OnResult gets the result of every match again and again, until it
	// returns nil; with Replays, also after a restart or a crash. Pay out here, once for
	// each Result.Match. Up to 16 calls run at once, for up to 30 s each.
	OnResult func(context.Context, Result) error

	// OnEnd gets the outcome of every match, once. OnDesync is told of each
	// player whose state went wrong. Both run on
	// goroutines of their own and may block; a shutdown waits for them. In a
	// cluster they run on the match's node, as OnResult does unless that dies.
	OnEnd    func(*Match, Outcome)
	OnDesync func(*Match, Desync)
}

func (c *Config) complete() error {
	c.TickRate, c.Slots, c.CommandsPerTick = cmp.Or(c.TickRate, 30), cmp.Or(c.Slots, 3), cmp.Or(c.CommandsPerTick, 4)
	c.Repeat, c.Tolerance = cmp.Or(c.Repeat, 250*time.Millisecond), cmp.Or(c.Tolerance, 300*time.Millisecond)
	c.StrictTimeout, c.LoadTimeout = cmp.Or(c.StrictTimeout, 5*time.Second), cmp.Or(c.LoadTimeout, 15*time.Second)
	c.MaxDuration, c.MaxHistory = cmp.Or(c.MaxDuration, 30*time.Minute), cmp.Or(c.MaxHistory, 16<<20)
	c.HashEvery, c.Spectators = cmp.Or(c.HashEvery, c.TickRate), cmp.Or(c.Spectators, 100)
	c.Resimulations = cmp.Or(c.Resimulations, max(1, runtime.GOMAXPROCS(0)/2))
	c.UploadBytes, c.UploadBytesPerUser = cmp.Or(c.UploadBytes, 256<<20), cmp.Or(c.UploadBytesPerUser, 4<<20)

	times := []time.Duration{c.Repeat, c.Tolerance, c.StrictTimeout, c.LoadTimeout, c.SeatHold, c.MaxDuration, c.SpectatorDelay}
	for _, d := range times {
		if d < 0 || d > 365*24*time.Hour {
			return errors.New("a time is negative or over a year")
		}
	}
	switch {
	case min(c.TickRate, c.Slots, c.CommandsPerTick, c.CommandBytes, c.HashEvery, c.MaxHistory, c.Spectators) < 0:
		return errors.New("a setting is negative")
	case min(int64(c.Resimulations), c.UploadBytes, c.UploadBytesPerUser) < 0 || c.Trust > Deferred || c.Remedy > Keep:
		return errors.New("a setting is negative, or its Trust or Remedy is unknown")
	case c.Trust == Deferred && (c.Replays == nil || c.OnResult == nil):
		return errors.New("its Trust is Deferred, which needs Replays for the worker and OnResult for the verdict")
	case c.Trust == Deferred && c.Check != nil:
		return errors.New("its Trust is Deferred, so its Check belongs in the replay.Worker")
	case c.Uploads != nil && reflect.ValueOf(c.Uploads).Comparable() && c.Uploads == c.Replays:
		return errors.New("its Uploads are untrusted, and need a store apart from Replays")
	case c.TickRate > lockstep.MaxRate:
		return errors.New("its TickRate is over 120")
	case c.Slots > lockstep.MaxSlots || c.CommandsPerTick > lockstep.MaxCommands:
		return errors.New("its Slots or CommandsPerTick is over 16")
	case c.CommandBytes > 64<<10:
		return errors.New("its CommandBytes is over 65,536")
	case c.ticks(c.Tolerance) > lockstep.MaxAhead:
		return errors.New("its Tolerance is over 128 ticks")
	case max(c.ticks(c.MaxDuration), c.HashEvery) > lockstep.MaxTicks:
		return errors.New("its MaxDuration or HashEvery is over 1,048,575 ticks")
	case c.MaxHistory > lockstep.MaxHistory:
		return errors.New("its MaxHistory is over 256 MiB")
	}
	return nil
}

func (c *Config) ticks(d time.Duration) int {
	return (&lockstep.Rules{Rate: c.TickRate}).Ticks(int64(d))
}

func (c *Config) rules(d *sim.Description, players int) lockstep.Rules {
	return lockstep.Rules{
		Players: players, InputSize: d.InputSize, Rate: c.TickRate, Slots: c.Slots, Commands: c.CommandsPerTick,
		Tolerance: c.ticks(c.Tolerance), HashEvery: c.HashEvery, Strict: c.Strict,
	}
}
