// Package older is the demo's fight under an earlier version, for a client that
// has to be updated.
package older

import "github.com/evenstep/evenstep/examples/demo/fight"

// Game would never agree with the real one.
var Game = fight.Game

func init() { Game.Version, Game.Start = "0", nil }
