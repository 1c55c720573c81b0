package p2p

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/peerplay"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
)

// MaxPlayers is the most in a match.
const MaxPlayers = peerplay.MaxPlayers

// Config describes a kind of battle among peers. Every field is optional, but
// without TURN or ICEServers only players on one network reach each other directly.
type Config struct {
	// Name is that of the kind: the simulation's by default. Host defines the
	// kinds of room Name, for relayed matches, and Name + ".p2p".
	Name string

	// TURN is this process's own STUN and TURN server, and ICEServers are up to 7
	// outside ones.
	TURN       *TURN
	ICEServers []ICEServer
	// CredentialLifetime is for how long a player can open a path through TURN,
	// at most 12 hours: 10 minutes. One that is open lasts longer.
	CredentialLifetime time.Duration

	// OfferTimeout is how long Start waits for every client to say that it can
	// play among peers, before it has the server relay the match: 2 s.
	OfferTimeout time.Duration
	// StallTimeout is how long the others wait for a player's input before they
	// go on without, at least 2 s: 3 s. Waits add up, and a tick of input makes up for two.
	StallTimeout time.Duration

	// These are as in battle.Config.
	TickRate, Slots, CommandsPerTick, HashEvery int
	LoadTimeout, SeatHold, MaxDuration          time.Duration
	Resimulations                               int
	Replays                                     replay.Store
	Module                                      []byte

	// OnResult gets the result of every match again and again, until it returns
	// nil or the server shuts down. Pay out here, once for each Result.Match.
	// Up to 16 calls run at once, for up to 30 s each.
	OnResult func(context.Context, battle.Result) error
	// OnEnd gets the outcome of every match, once. It runs on a goroutine of its
	// own and may block; a shutdown waits for it.
	OnEnd func(*Match, battle.Outcome)
}

// complete leaves it to battle.Host to check what it shares with that.
func (c *Config) complete() error {
	c.TickRate, c.Slots, c.CommandsPerTick = cmp.Or(c.TickRate, 30), cmp.Or(c.Slots, 3), cmp.Or(c.CommandsPerTick, 4)
	c.HashEvery, c.Resimulations = cmp.Or(c.HashEvery, c.TickRate), cmp.Or(c.Resimulations, max(1, runtime.GOMAXPROCS(0)/2))
	c.LoadTimeout, c.MaxDuration = cmp.Or(c.LoadTimeout, 15*time.Second), cmp.Or(c.MaxDuration, 30*time.Minute)
	c.OfferTimeout, c.StallTimeout = cmp.Or(c.OfferTimeout, 2*time.Second), cmp.Or(c.StallTimeout, 3*time.Second)
	switch c.CredentialLifetime = cmp.Or(c.CredentialLifetime, 10*time.Minute); {
	case c.CredentialLifetime < 0 || c.CredentialLifetime > 12*time.Hour:
		return errors.New("its CredentialLifetime is negative or over 12 hours")
	case c.OfferTimeout < 0 || c.OfferTimeout > time.Minute:
		return errors.New("its OfferTimeout is negative or over a minute")
	case c.StallTimeout < 2*time.Second:
		return errors.New("its StallTimeout is under 2 s, which a player's reports may take")
	}
	return checkServers(c.ICEServers)
}

func (c *Config) relayed() battle.Config {
	return battle.Config{
		Name: c.Name, TickRate: c.TickRate, Slots: c.Slots, CommandsPerTick: c.CommandsPerTick, HashEvery: c.HashEvery,
		LoadTimeout: c.LoadTimeout, SeatHold: c.SeatHold, MaxDuration: c.MaxDuration, Resimulations: c.Resimulations,
		Replays: c.Replays, Module: c.Module, OnResult: c.OnResult,
	}
}

func (c *Config) rules(d *sim.Description, players int) lockstep.Rules {
	rules := lockstep.Rules{Players: players, InputSize: d.InputSize, Rate: c.TickRate, Slots: c.Slots, Commands: c.CommandsPerTick, HashEvery: c.HashEvery}
	rules.Tolerance = rules.Ticks(300 * lockstep.Millisecond)
	return rules
}
