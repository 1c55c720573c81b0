package world

import (
	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/inside"
)

// sketch shows the world to the console. If it has too many entities, the players
// go first.
func (h *hooks[T, S, PT]) sketch(state any) inside.WorldSketch {
	w := PT(state.(*T)).world()
	all := w.realm.Entities()
	s := inside.WorldSketch{
		Map: h.kind.base, MapHash: h.kind.hash, Total: len(all),
		Entities: make([]inside.EntitySketch, 0, min(len(all), inside.MaxSketched)),
	}
	for cell, blocked := range w.changed {
		if blocked {
			s.Blocked = append(s.Blocked, cell)
		} else {
			s.Opened = append(s.Opened, cell)
		}
	}
	now := float64(w.now())
	for _, players := range []bool{true, false} {
		for _, core := range all {
			e := outer[S](core)
			if (e.member != nil) != players || len(s.Entities) == inside.MaxSketched {
				continue
			}
			pose := core.Pose(now)
			drawn := inside.EntitySketch{ID: core.ID, X: pose.X, Y: pose.Y, Busy: e.Busy()}
			if players {
				drawn.User, drawn.Away = e.member.UserID(), core.Viewer.Away
			}
			s.Entities = append(s.Entities, drawn)
		}
	}
	return s
}

func (k *kind) postSignal(room *evenstep.Room, m *evenstep.Member, s Signal) {
	k.board.NoteRefusal(inside.Signal{Last: room.Now(), Kind: k.name, Room: room.ID(), User: m.UserID(), Reason: string(s.Reason), Distance: s.Distance})
}
