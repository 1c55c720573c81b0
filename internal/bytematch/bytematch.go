// Package bytematch opens package client/battle to a simulation whose Go types
// are unknown, for the C library. That package fills in the variables. A match
// is a *battle.Match[Opaque, Opaque], and options are a battle.Options.
package bytematch

import (
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/player"
	"github.com/evenstep/evenstep/sim"
)

// Opaque stands in for a state and an input. The frames of such a match have no
// states: encode them, and set what is held, through its Core.
type Opaque struct{}

var (
	// Listen is battle.Listen for a program of that name.
	Listen func(c *client.Client, program sim.Program, name string, options any, fn func(match any, err error))
	// Offline is battle.Offline.
	Offline func(program sim.Program, setup sim.Setup, tickRate int) (match any, err error)
	// Core returns the match's player.
	Core func(match any) *player.Player

	// WithSource returns options that make Listen hand over a source's matches too.
	WithSource func(options any, source Source) any
	// DriverOf takes a Match of any type. It returns nil unless that is from a Source.
	DriverOf func(match any) Driver
	// Peers is filled in by client/p2p. It turns that package's Options into
	// those with which Listen is that package's.
	Peers func(options any) any
)

// A Source listens for matches that no relay runs, and gives each to fn on the
// client's callbacks.
type Source func(c *client.Client, program sim.Program, name string, fn func(*client.Seat, Driver, error)) (cancel func())

// A Driver runs a match from a Source.
type Driver interface {
	// Open is called once, first.
	Open(player.Options) (*player.Player, error)
	// Frame moves the player to the present. It returns why the seat has ended, if it has.
	Frame() (left error)
}
