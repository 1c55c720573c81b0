package demo

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/sim/grid"
)

const townFormat = 1

// A savedTown is what a town takes along when its node drains. The world itself
// brings the entities and the gate, and no fight is running.
type savedTown struct {
	Format     int
	Dens       map[uint64]grid.Cell // by monster
	History    []spoken
	Recordings []*pb.Recording
}

func (t *town) save() ([]byte, error) {
	saved := savedTown{Format: townFormat, Dens: make(map[uint64]grid.Cell), History: t.history, Recordings: t.recordings}
	for e, den := range t.dens {
		saved.Dens[e.ID()] = den.at
	}
	return json.Marshal(saved)
}

// restore runs in place of open. Each den ends up with one monster, even if the
// new node has other dens.
func (t *town) restore(g *Game, data []byte) error {
	var saved savedTown
	if err := json.Unmarshal(data, &saved); err != nil {
		return fmt.Errorf("the saved town: %w", err)
	} else if saved.Format != townFormat {
		return fmt.Errorf("the town was saved in format %d, and this demo reads %d", saved.Format, townFormat)
	}
	t.prepare(g)
	t.history, t.recordings, t.warmedUp = saved.History, saved.Recordings, true
	empty := slices.Clone(t.land.dens)
	for _, e := range slices.Collect(t.Entities()) {
		if i := slices.Index(empty, den{e.State().Kind, saved.Dens[e.ID()]}); i >= 0 {
			t.house(e, empty[i])
			empty = slices.Delete(empty, i, i+1)
		} else {
			e.Remove()
		}
	}
	for _, den := range empty {
		t.respawn(den)
	}
	return nil
}

// rejoin gets a hero as they were before the move, less their timers.
func (t *town) rejoin(e *entity) error {
	e.Edit().Away = e.Member().Away()
	t.sprint(e, false)
	return t.sendHistory(e)
}
