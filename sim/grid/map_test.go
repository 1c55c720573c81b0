package grid

import (
	"testing"

	"github.com/evenstep/evenstep/sim/fixed"
)

func TestNewRefusesBadSizes(t *testing.T) {
	for _, size := range []Cell{{0, 1}, {1, 0}, {-1, 5}, {MaxSide + 1, 1}, {1, MaxSide + 1}} {
		if _, err := New(size.X, size.Y); err == nil {
			t.Errorf("made a map of %v", size)
		}
	}
}

func TestSetBlockedChangesOneCellAndNoClone(t *testing.T) {
	m := openMap(9, 2)
	clone := m.Clone()
	for _, c := range []Cell{{8, 0}, {9, 0}, {-1, 1}, {0, 2}} {
		m.SetBlocked(c, true)
	}
	for i := range int32(18) {
		if c := (Cell{i % 9, i / 9}); m.Open(c) != (i != 8) || !clone.Open(c) {
			t.Errorf("%v is open: %v, and in the clone: %v", c, m.Open(c), clone.Open(c))
		}
	}
}

func TestTerrainWithoutAMapIsBlocked(t *testing.T) {
	var terrain Terrain
	var p fixed.Vec2
	if _, found := terrain.Route(nil, p, p); found || terrain.Clear(p, p) {
		t.Error("there is a way")
	}
}

// A decoded snapshot can put anything in a Map's fields.
func FuzzDecodedMap(f *testing.F) {
	f.Add(int32(0), int32(0), []byte(nil), int32(0), int32(0))
	f.Add(int32(3), int32(3), []byte{0xff, 0xfc, 0xff}, int32(0), int32(2))
	f.Add(int32(64), int32(2), []byte{0xff}, int32(63), int32(1))
	f.Add(int32(-8), int32(-1), []byte{0xff}, int32(-1), int32(-1))
	f.Fuzz(func(t *testing.T, width, height int32, cells []byte, x, y int32) {
		m, to := &Map{width, height, cells}, Cell{x, y}
		m.SetBlocked(to, false)
		_, want := dijkstra(m, Cell{})[to]
		if path, found := new(Finder).Path(nil, m, Cell{}, to); found != want || m.Walkable(path) != want {
			t.Errorf("path %v; reachable: %v", path, want)
		}
	})
}
