package world

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/worldpack"
	"github.com/evenstep/evenstep/sim/grid"
)

// returnTime is how long after a save a player is put back where they stood.
const returnTime = 10 * time.Minute

// A returner is a player of a saved world who has not been seated again.
type returner[S proto.Message] struct {
	savedEntity
	state S
}

func parseSave(data []byte) (*saveFile, error) {
	var version struct{ Format int }
	if json.Unmarshal(data, &version) == nil && version.Format > saveFormat {
		return nil, fmt.Errorf("it is of format %d, and this server reads %d; upgrade it", version.Format, saveFormat)
	}
	f := new(saveFile)
	if err := json.Unmarshal(data, f); err != nil || f.Format != saveFormat {
		return nil, errors.Join(errors.New("it is damaged"), err)
	}
	var last uint64
	for _, e := range f.Entities {
		if e.ID <= last || e.ID > f.LastID {
			return nil, errors.New("its entities' ids are out of order")
		}
		last = e.ID
	}
	return f, nil
}

// restore fills a new world from a save, in place of Open.
func (h *hooks[T, S, PT]) restore(state *T, data []byte) error {
	w := PT(state).world()
	f, err := parseSave(data)
	if err != nil {
		return err
	}
	w.realm.Succeed(f.LastID)
	whole := f.Whole && h.Restore != nil
	if !whole && h.Open != nil {
		if err := h.Open(state); err != nil {
			return err
		}
	}
	if bytes.Equal(f.MapHash, h.kind.hash) { // they mean nothing on another map
		w.restoreCells(f)
	}
	if err := w.restoreEntities(f.Entities, whole); err != nil || !whole {
		return err
	}
	return h.Restore(state, f.Game)
}

func (w *World[S]) restoreCells(f *saveFile) {
	if w.kind.base == nil {
		return
	}
	want := make(map[grid.Cell]bool)
	for c, blocked := range w.changed { // by Open
		want[c] = !blocked
	}
	for _, c := range f.Blocked {
		want[worldpack.UnpackCell(c)] = true
	}
	for _, c := range f.Opened {
		want[worldpack.UnpackCell(c)] = false
	}
	for _, blocked := range []bool{false, true} {
		news := maps.Clone(want)
		maps.DeleteFunc(news, func(c grid.Cell, b bool) bool { return b != blocked || !w.Map().Contains(c) || w.Map().Open(c) != b })
		if len(news) > 0 {
			w.change(news, blocked)
		}
	}
}

func (w *World[S]) restoreEntities(all []savedEntity, whole bool) error {
	w.returning, w.awaited = make(map[string]returner[S]), make(map[*Entity[S]]uint64)
	for _, saved := range all {
		if saved.User == nil && !whole {
			continue
		}
		state := emptyState[S]()
		if err := proto.Unmarshal(saved.State, state); err != nil {
			return fmt.Errorf("the state of its entity %d: %w", saved.ID, err)
		}
		if saved.User != nil {
			w.returning[string(saved.User)] = returner[S]{saved, state}
			continue
		}
		e := w.spawn(saved.ID, saved.At.point(), state)
		if e.resume(&saved); saved.Owner != 0 {
			w.awaited[e] = saved.Owner
		}
	}
	w.reunite()
	w.room.After(returnTime, func() { w.returning, w.awaited = nil, nil })
	return nil
}

// reunite gives entities the owners that are back.
func (w *World[S]) reunite() {
	for e, id := range w.awaited {
		if owner := w.Entity(id); owner != nil && !e.Removed() {
			e.SetOwner(owner)
		}
	}
}

// resume has an entity that stands at its saved place carry on.
func (e *Entity[S]) resume(s *savedEntity) {
	e.Recover()
	e.Face(s.Facing)
	e.SetSpeed(s.Speed)
	e.SetPriority(s.Weight)
	if s.StunMs > 0 {
		e.Stun(time.Duration(min(s.StunMs, int64(1<<63-1)/int64(time.Millisecond))) * time.Millisecond)
	}
	var path []Point
	for _, p := range s.Path {
		path = append(path, p.point())
	}
	if len(path) > 0 && !e.Walk(path...) {
		e.WalkTo(path[len(path)-1])
	}
}

// returner returns what was saved of a user, or nil.
func (w *World[S]) returner(m *evenstep.Member) *returner[S] {
	if r, ok := w.returning[m.UserID()]; ok && w.room.Now().Before(r.Expires) {
		return &r
	}
	return nil
}

// putBack overrules whatever the Join hook has done. A player whose place has
// no ground any more stays where it is.
func (e *Entity[S]) putBack(r *returner[S]) {
	proto.Reset(e.Edit())
	proto.Merge(e.state, r.state)
	e.Teleport(r.At.point())
	e.resume(&r.savedEntity)
}
