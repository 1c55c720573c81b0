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
)
