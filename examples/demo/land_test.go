package demo

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/world"
)

func TestAllOfTheValeCanBeReachedAlsoWithTheGateShut(t *testing.T) {
	width, height := vale.cells.Size()
	open := strings.Count(vale.letters, ".") + strings.Count(vale.letters, "G") + strings.Count(vale.letters, "S")
	if len(vale.letters) != int(width*height) || len(vale.ground) != open {
		t.Errorf("%d letters; %d of %d open cells are in reach", len(vale.letters), len(vale.ground), open)
	}
	shut := vale.cells.Clone()
	for _, c := range vale.gate {
		shut.SetBlocked(c, true)
	}
	ground := newLand(shut, valeStart).ground
	if len(ground) != open-len(vale.gate) {
		t.Errorf("the gate shuts off %d cells", open-len(ground))
	}
	for _, den := range vale.dens {
		if !slices.Contains(ground, den.at) {
			t.Errorf("the den %v is out of reach", den)
		}
	}
}

func TestKindsFollowThoseOfTheFight(t *testing.T) {
	for ours, theirs := range map[pb.Kind]fight.Kind{
		pb.Kind_KIND_HERO: fight.Hero, pb.Kind_KIND_SLIME: fight.Slime, pb.Kind_KIND_WOLF: fight.Wolf, pb.Kind_KIND_OGRE: fight.Ogre,
	} {
		if fight.Kind(ours-1) != theirs {
			t.Errorf("%v is not one more than %v", ours, theirs)
		}
	}
}

func loadDrawn(t *testing.T, side int, open func(x, y int) bool) (*Land, error) {
	t.Helper()
	text := fmt.Appendf(nil, "type octile\nheight %d\nwidth %d\nmap\n", side, side)
	for y := range side {
		for x := range side {
			if text = append(text, '@'); open(x, y) {
				text[len(text)-1] = '.'
			}
		}
		text = append(text, '\n')
	}
	path := filepath.Join(t.TempDir(), "drawn.map")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return LoadLand(path)
}

func TestAMapWithNowhereToStandIsRefused(t *testing.T) {
	if _, err := loadDrawn(t, 3, func(int, int) bool { return false }); err == nil || !strings.Contains(err.Error(), "drawn.map: every cell is blocked") {
		t.Errorf("got %v", err)
	}
}

func TestPlayersStartOnTheLargestIsland(t *testing.T) {
	land, err := loadDrawn(t, 41, func(x, y int) bool { return x < 8 && y < 8 || x > 17 && x < 23 && y > 17 && y < 23 })
	if err != nil || len(land.ground) != 64 || !slices.Contains(land.ground, grid.Cell{}) {
		t.Errorf("%v, %v", land, err)
	}
}

func TestAnyMapIsPlayable(t *testing.T) {
	for name, m := range map[string]struct {
		side int
		open func(x, y int) bool
	}{
		"one cell": {1, func(int, int) bool { return true }},
		"maze":     {61, func(x, y int) bool { return y%2 == 0 || x == 60*(y/2%2) }},
		"islands":  {60, func(x, y int) bool { return x%10 < 6 && y%10 < 6 }},
		"vast":     {300, func(x, y int) bool { return x%7 > 0 || y%5 > 0 }},
	} {
		t.Run(name, func(t *testing.T) {
			land, err := loadDrawn(t, m.side, m.open)
			if err != nil {
				t.Fatal(err)
			}
			checkPlayable(t, land)
		})
	}
	t.Run("the Vale", func(t *testing.T) { checkPlayable(t, vale) })
}

// checkPlayable wants each kind of being on the move in view of the start.
func checkPlayable(t *testing.T, land *Land) {
	inLand(t, land, func(t *testing.T, server *evensteptest.Server) {
		ann := visit(t, server, "Ann", "")
		first, moved := make(map[uint64]world.Point), make(map[pb.Kind]bool)
		report := crowd(t, server, evensteptest.Bots{Count: 20, Duration: 25 * time.Second, Play: Hurry}, func() {
			for range 20 {
				for _, e := range ann.world.Entities() {
					at := e.Pose(time.Now()).Point
					if _, known := first[e.ID()]; !known {
						first[e.ID()] = at
					}
					if at != first[e.ID()] {
						moved[e.State().Kind] = true
					}
				}
				time.Sleep(time.Second)
			}
		})
		if len(moved) != 4 || report.RTT.Samples < 100 || !land.cells.Open(cellOf(ann.at())) {
			t.Errorf("Ann is at %v and saw %v move, in %d moves", ann.at(), moved, report.RTT.Samples)
		}
	})
}
