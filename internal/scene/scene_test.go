package scene

import (
	"testing"

	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/simtest"
)

func TestSceneStaysInSync(t *testing.T) {
	game, err := NewGame()
	if err != nil {
		t.Fatal(err)
	}
	simtest.Sync(t, game, simtest.Config[Input]{Setup: sim.Setup{Seed: seed, Players: players}, Ticks: 300, Depth: 4, Inputs: Inputs})
}
