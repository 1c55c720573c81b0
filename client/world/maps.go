package world

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"
	"weak"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/pause"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/internal/worldpack"
	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/wire"
)

// keptMaps is how many downloaded maps a client keeps for a return.
const keptMaps = 8

// An atlas finds maps by their hashes.
type atlas struct {
	shipped []*grid.Map // not yet hashed
	known   []knownMap
	fetched int // how many of the last of known were downloaded
}

type knownMap struct {
	hash  string
	cells *grid.Map
}

// hashes has a *mapHash for the weak pointer of each shipped map, so that the
// bots of a process pack it once between them.
var hashes sync.Map

type mapHash struct {
	once sync.Once
	hash string
}

func hashOf(m *grid.Map) string {
	key := weak.Make(m)
	found, _ := hashes.LoadOrStore(key, new(mapHash))
	h := found.(*mapHash)
	h.once.Do(func() {
		h.hash = worldpack.MapHash(worldpack.PackMap(m))
		runtime.AddCleanup(m, func(key weak.Pointer[grid.Map]) { hashes.Delete(key) }, key)
	})
	return h.hash
}

func (a *atlas) find(hash string) *grid.Map {
	for _, m := range a.shipped {
		a.known = append(a.known, knownMap{hashOf(m), m})
	}
	a.shipped = nil
	if i := slices.IndexFunc(a.known, func(k knownMap) bool { return k.hash == hash }); i >= 0 {
		return a.known[i].cells
	}
	return nil
}

func (a *atlas) keep(hash string, m *grid.Map) {
	if a.fetched == keptMaps {
		oldest := len(a.known) - a.fetched
		a.known, a.fetched = slices.Delete(a.known, oldest, oldest+1), a.fetched-1
	}
	a.known, a.fetched = append(a.known, knownMap{hash, m}), a.fetched+1
}

// fetchMap downloads a world's map, through outages, until ctx ends.
func fetchMap(ctx context.Context, seat *client.Seat, welcome *syspb.WorldWelcome) (*grid.Map, error) {
	const retryAfter = 200 * time.Millisecond
	var packed []byte
	for len(packed) < int(min(welcome.MapBytes, worldpack.MaxMap)) {
		rsp, err := client.Call(ctx, seat, &syspb.WorldMapReq{Offset: uint32(len(packed))})
		if ctx.Err() == nil && (errors.Is(err, wire.ErrRateLimited) || errors.Is(err, wire.ErrOutcomeUnknown) || errors.Is(err, wire.ErrUnavailable)) {
			pause.For(ctx, retryAfter)
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("world: fetching the map: %w", err)
		}
		if len(rsp.Piece) == 0 {
			break
		}
		packed = append(packed, rsp.Piece...)
	}
	if worldpack.MapHash(packed) != string(welcome.MapHash) {
		return nil, errors.New("world: the map does not match its hash")
	}
	return worldpack.UnpackMap(packed)
}

// ground is the navigator of a map that is shared and so never changed.
type ground struct{ cells *grid.Map }

// finders are large, and a process may hold a thousand bots.
var finders = sync.Pool{New: func() any { return new(grid.Terrain) }}

func (g *ground) Clear(a, b fixed.Vec2) bool { return g.cells.Clear(a, b) }

func (g *ground) Route(dst []fixed.Vec2, from, to fixed.Vec2) ([]fixed.Vec2, bool) {
	t := finders.Get().(*grid.Terrain)
	defer finders.Put(t)
	t.Map = g.cells
	return t.Route(dst, from, to)
}

func (g *ground) change(blocked, opened []uint32) {
	if g.cells == nil || len(blocked)+len(opened) == 0 {
		return
	}
	g.cells = new(g.cells.Clone())
	for i, n := range slices.Concat(blocked, opened) {
		g.cells.SetBlocked(worldpack.UnpackCell(n), i < len(blocked))
	}
}
