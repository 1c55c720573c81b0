package world

import (
	"testing"

	"github.com/evenstep/evenstep/internal/worldpack"
	"github.com/evenstep/evenstep/sim/grid"
)

func TestClientsHashAShippedMapOnceBetweenThem(t *testing.T) {
	m, _ := grid.New(64, 64)
	twin := m.Clone()
	hash := worldpack.MapHash(worldpack.PackMap(&m))
	find := func(m *grid.Map) *grid.Map { return (&atlas{shipped: []*grid.Map{m}}).find(hash) }
	if find(&m) != &m {
		t.Fatal("the first client did not find it")
	}
	// No game may do this, but it shows whether the map is read again.
	m.SetBlocked(grid.Cell{}, true)
	twin.SetBlocked(grid.Cell{}, true)
	if find(&m) != &m || find(&twin) != nil {
		t.Error("a hash was made again, or taken for another map's")
	}
}
