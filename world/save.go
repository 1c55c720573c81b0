package world

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
)

const saveFormat = 1

// A saveFile is a world on its way to another node. A later version may add to it.
type saveFile struct {
	Format int
	LastID uint64
	// Blocked and Opened are the cells that differ from the map with that hash.
	MapHash         []byte
	Blocked, Opened []uint32
	Entities        []savedEntity
	// Whole is set if the game has a Restore hook, and so Entities has more than players.
	Whole bool
	Game  []byte
}

type savedEntity struct {
	ID      uint64
	User    []byte `json:",omitempty"` // of a player; JSON would mend a string that is not UTF-8
	Owner   uint64 `json:",omitempty"`
	At      savedPoint
	Facing  float64
	Speed   float64
	Weight  float64
	StunMs  int64        `json:",omitempty"`
	Path    []savedPoint `json:",omitempty"`
	State   []byte
	Expires time.Time `json:",omitzero"` // of a player who has yet to return
}

type savedPoint [3]float64

func savePoint(p Point) savedPoint { return savedPoint{p.X, p.Y, p.Z} }
func (p savedPoint) point() Point  { return Point{X: p[0], Y: p[1], Z: p[2]} }

func (h *hooks[T, S, PT]) save(state *T) (_ []byte, err error) {
	w := PT(state).world()
	f := saveFile{Format: saveFormat, MapHash: h.kind.hash, Whole: h.Restore != nil}
	if h.Save != nil { // first, since it may tidy the entities
		if f.Game, err = h.Save(state); err != nil {
			return nil, err
		}
	}
	f.LastID = w.realm.LastID()
	f.Blocked, f.Opened = packCells(w.changed)
	for e := range w.Entities() {
		if e.member == nil && !f.Whole {
			continue
		}
		saved, err := e.save()
		if err != nil {
			return nil, fmt.Errorf("world: saving the entity %d: %w", e.ID(), err)
		}
		f.Entities = append(f.Entities, saved)
	}
	for _, r := range w.returning {
		if w.room.Now().Before(r.Expires) {
			f.Entities = append(f.Entities, r.savedEntity)
		}
	}
	slices.SortFunc(f.Entities, func(a, b savedEntity) int { return cmp.Compare(a.ID, b.ID) })
	return json.Marshal(f)
}

func (e *Entity[S]) save() (s savedEntity, err error) {
	w, pose := e.world, e.Pose()
	s = savedEntity{ID: e.ID(), At: savePoint(pose.Point), Facing: pose.Facing, Speed: e.Speed(), Weight: float64(e.core.Priority)}
	if e.Stunned() {
		s.StunMs = e.core.Floor - w.now()
	}
	if e.member != nil {
		s.User, s.Expires = []byte(e.member.UserID()), w.room.Now().Add(returnTime)
	} else {
		if s.Owner = w.awaited[e]; e.core.Owner != nil {
			s.Owner = e.core.Owner.ID
		}
		for _, corner := range e.core.Since(w.now())[1:] {
			s.Path = append(s.Path, savePoint(corner.Point()))
		}
	}
	s.State, err = proto.MarshalOptions{Deterministic: true}.Marshal(e.state)
	return s, err
}
