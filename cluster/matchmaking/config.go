package matchmaking

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/lineup"
)

// The limits of a queue.
const (
	maxPlaces  = 256 // in a match
	maxRegions = 32  // in a ticket
	maxName    = 64  // bytes of a queue's or a region's
	maxVersion = 256
	maxData    = 1024
	maxRating  = 1e12
	maxListed  = 100_000 // a node's tickets in a queue, and likewise its offers
)

// Config describes a queue. Only Start is required.
type Config struct {
	// Teams is 2 by default, and TeamSize 1. A match has at most 256 places.
	Teams, TeamSize int
	// ShortAfter, if set, is the wait after which a ticket may start a match with
	// vacant places, whose teams have at least MinTeamSize players. With a
	// MinTeamSize of 0 a player may get a match alone.
	ShortAfter  time.Duration
	MinTeamSize int

	// Rating is how far from its own rating a ticket accepts another: by default
	// 100, and 25 more each second. Every two in a match accept each other.
	Rating Window
	// Latency is the most, in milliseconds, at which a ticket accepts a region:
	// by default 60, and 10 more each second.
	Latency Window
	// Timeout ends a ticket with wire.ErrNoMatch: 2 minutes by default.
	Timeout time.Duration
	// Interval is the time between rounds of matching: 250 ms by default.
	Interval time.Duration

	// Start opens a battle or a room and seats the players. It runs on some game
	// node, for up to 64 matches at once. An error other than
	// wire.ErrOutcomeUnknown must mean that nobody was seated. After
	// wire.ErrNoSession, wire.ErrUnavailable or a [Blame], the tickets that are not
	// at fault wait on. Any other error ends them all.
	Start func(context.Context, Match) error
	// StartTimeout ends the context of Start and of [Vacancy.Seat]: 10 s by default.
	StartTimeout time.Duration
	// OnEnd runs once for each player of each ticket, on the player's gateway. It
	// has a goroutine of its own, beside the session's handlers, and a shutdown
	// waits for it. The session may have ended.
	OnEnd func(*evenstep.Session, Result)
}

// A Window is a limit that begins at Start and widens with waiting, up to Max if
// that is set. The zero value stands for the default.
type Window struct{ Start, PerSecond, Max float64 }

func (w Window) valid() bool {
	return w.Start >= 0 && w.PerSecond >= 0 && w.PerSecond <= maxRating && (w.Max == 0 || w.Max >= w.Start)
}

func (c Config) withDefaults() Config {
	c.Teams, c.TeamSize = cmp.Or(c.Teams, 2), cmp.Or(c.TeamSize, 1)
	c.Rating = cmp.Or(c.Rating, Window{Start: 100, PerSecond: 25})
	c.Latency = cmp.Or(c.Latency, Window{Start: 60, PerSecond: 10})
	c.Timeout = cmp.Or(c.Timeout, 2*time.Minute)
	c.Interval = cmp.Or(c.Interval, 250*time.Millisecond)
	c.StartTimeout = cmp.Or(c.StartTimeout, 10*time.Second)
	return c
}

func (c *Config) check() error {
	var errs []error
	require := func(ok bool, rule string) {
		if !ok {
			errs = append(errs, errors.New("Config."+rule))
		}
	}
	require(c.Start != nil, "Start is required")
	require(c.Teams > 0 && c.TeamSize > 0 && c.TeamSize <= maxPlaces/c.Teams, "Teams times TeamSize must be from 1 to 256")
	require(c.MinTeamSize >= 0 && c.MinTeamSize <= c.TeamSize, "MinTeamSize must be from 0 to TeamSize")
	require(c.MinTeamSize == 0 || c.ShortAfter != 0, "MinTeamSize needs ShortAfter")
	require(c.ShortAfter >= 0 && c.ShortAfter < c.Timeout, "ShortAfter must be from 0 to less than Timeout")
	require(c.Rating.valid(), "Rating must not be negative, nor have a Max below its Start")
	require(c.Latency.valid(), "Latency must not be negative, nor have a Max below its Start")
	require(c.Timeout > 0 && c.Timeout <= 24*time.Hour, "Timeout must be positive and at most a day")
	require(c.Interval >= time.Millisecond && c.Interval < c.Timeout, "Interval must be from 1 ms to less than Timeout")
	require(c.StartTimeout > 0 && c.StartTimeout <= time.Hour, "StartTimeout must be positive and at most an hour")
	return errors.Join(errs...)
}

func (c *Config) rules() lineup.Rules {
	return lineup.Rules{
		Teams: c.Teams, TeamSize: c.TeamSize, ShortAfter: c.ShortAfter, MinTeamSize: c.MinTeamSize,
		Timeout: c.Timeout, Rating: lineup.Window(c.Rating), Latency: lineup.Window(c.Latency),
	}
}
