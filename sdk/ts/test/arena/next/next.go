// Package next is the version of internal/sumgame that the arena publishes while it runs.
package next

import (
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/sim"
)

// Game has the same fields, and other sums from tick 5 on.
var Game = version2()

func version2() sim.Game[sumgame.State, sumgame.Input] {
	g := sumgame.Altered(5)
	g.Version = "2"
	return g
}
