package world

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/wire"
)

// maxArena bounds the side of an arena, in cells.
const maxArena = 256

// An Encounter is a battle between entities of a world. Its functions run on
// the world's loop.
type Encounter[S proto.Message] struct {
	// Entities are the players and monsters. The players take the battle's
	// places in this order, and there must be one.
	Entities []*Entity[S]
	// Width and Height are those of the arena, up to 256 cells: 24 by 16.
	Width, Height int32
	// Setup returns the match's set-up data, such as the arena and where each
	// entity stands in it. It runs before Battle returns, and may be nil.
	Setup func(Arena) []byte
	// Started, if not nil, gets the match, to abort it or let others watch.
	Started func(*battle.Match)
	// Done, if not nil, runs exactly once, when all are free again. The error is
	// why the match could not start. Entities may have been removed meanwhile.
	Done func(battle.Outcome, error)
}

// An Arena is the terrain round an encounter.
type Arena struct {
	// Ground is a copy of the world's cells from Origin on. It is smaller than
	// asked for only if the map is.
	Ground grid.Map
	Origin grid.Cell
}

// Battle takes entities into a match of a kind, and returns them when it is
// over, however it ends. Meanwhile they stand busy where they are, and the
// players get no updates of the world. A player who leaves the match early is
// returned then. A world that closes leaves the match to go on; if that outlasts
// its wait, Done gets a provisional battle.Shutdown.
//
// If one of them is busy already it fails with wire.ErrBusy, so two parties
// cannot claim one monster. After an error nothing has happened.
func (w *World[S]) Battle(kind *battle.Kind, encounter Encounter[S]) error {
	roster, err := w.checkEncounter(&encounter)
	if err != nil {
		return err
	}
	held := slices.Clone(encounter.Entities)
	for _, e := range held {
		w.realm.SetBusy(&e.core, true, w.now())
	}
	// Each is freed once: after that it may be in another battle.
	free := func(match func(*Entity[S]) bool) {
		held = slices.DeleteFunc(held, func(e *Entity[S]) bool {
			freed := match(e)
			if freed {
				w.realm.SetBusy(&e.core, false, w.now())
			}
			return freed
		})
	}
	loop := inside.RoomOf(w.room)
	options := battle.Options{Roster: roster, OnLeave: func(_ *battle.Match, p battle.Player) {
		loop.Post(func(any) {
			free(func(e *Entity[S]) bool { return e.member != nil && e.member.UserID() == p.UserID })
		})
	}}
	if encounter.Setup != nil {
		options.Data = encounter.Setup(w.arena(&encounter))
	}
	var outcome battle.Outcome
	w.room.Go(func(ctx context.Context) error {
		match, err := kind.Start(ctx, options)
		if err != nil {
			return err
		}
		if encounter.Started != nil {
			loop.Post(func(any) { encounter.Started(match) })
		}
		select {
		case <-match.Done():
		case <-ctx.Done(): // the world is closing, and has waited long enough
		}
		if outcome = match.Outcome(); outcome.Ending == 0 {
			outcome = battle.Outcome{Ending: battle.Shutdown, Provisional: true}
		}
		return nil
	}, func(err error) {
		free(func(*Entity[S]) bool { return true })
		if encounter.Done != nil {
			encounter.Done(outcome, err)
		}
	})
	return nil
}

func (w *World[S]) checkEncounter(encounter *Encounter[S]) (roster []string, _ error) {
	encounter.Width, encounter.Height = cmp.Or(encounter.Width, 24), cmp.Or(encounter.Height, 16)
	if min(encounter.Width, encounter.Height) < 0 || max(encounter.Width, encounter.Height) > maxArena {
		return nil, fmt.Errorf("world: an arena has 1 to %d cells a side", maxArena)
	}
	for i, e := range encounter.Entities {
		switch {
		case e == nil || e.world != w || slices.Contains(encounter.Entities[:i], e):
			return nil, fmt.Errorf("world: the encounter's Entities[%d] is nil, of another world, or there twice", i)
		case e.Busy() || e.Removed():
			return nil, wire.ErrBusy.With("entity", e.ID())
		case e.member != nil:
			roster = append(roster, e.member.UserID())
		}
	}
	if len(roster) == 0 {
		return nil, errors.New("world: an encounter needs a player")
	}
	return roster, nil
}

// arena returns the terrain round the middle of the entities. From a
// navigator, a cell is open if one can stand in its middle.
func (w *World[S]) arena(encounter *Encounter[S]) (a Arena) {
	low, high := Point{X: math.Inf(1), Y: math.Inf(1)}, Point{X: math.Inf(-1), Y: math.Inf(-1)}
	for _, e := range encounter.Entities {
		p := e.Pose()
		low, high = Point{X: min(low.X, p.X), Y: min(low.Y, p.Y)}, Point{X: max(high.X, p.X), Y: max(high.Y, p.Y)}
	}
	middle, width, height := grid.CellAt(motion.Vec(motion.Lerp(low, high, 0.5))), encounter.Width, encounter.Height
	a.Origin = grid.Cell{X: middle.X - width/2, Y: middle.Y - height/2}
	if m := w.Map(); m != nil {
		mapWidth, mapHeight := m.Size()
		width, height = min(width, mapWidth), min(height, mapHeight)
		a.Origin = grid.Cell{X: min(max(a.Origin.X, 0), mapWidth-width), Y: min(max(a.Origin.Y, 0), mapHeight-height)}
	}
	a.Ground, _ = grid.New(width, height) // the size was checked
	for y := range height {
		for x := range width {
			center := grid.Cell{X: a.Origin.X + x, Y: a.Origin.Y + y}.Center()
			a.Ground.SetBlocked(grid.Cell{X: x, Y: y}, !w.nav.Clear(center, center))
		}
	}
	return a
}
