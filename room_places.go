package evenstep

import (
	"cmp"
	"slices"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/wire"
)

// The directory sets places aside before it seats anyone, so that two joins never
// race for a room's last seat and a party gets all its seats or none. Unless a
// method here takes the directory's mu, its caller holds it.

// promiseTime is how long a place waits for its user.
const promiseTime = 20 * time.Second

// A place is one user's share of a room's capacity.
type place struct {
	claims  int         // their seat, and their joins on the way to the loop
	promise *time.Timer // set while it is kept for a join that has yet to come
	moved   bool        // they were a member before the room moved, so no lock stops them
}

// A spot is a fleet.Spot with, outside a cluster, the room itself.
type spot struct {
	fleet.Spot
	room *Room
}

// named returns the room that w names by code or id. A client cannot reach a
// private room by its id.
func (d *directory) named(w *fleet.Wish) *Room {
	if w.InviteCode != "" {
		return d.byCode[w.InviteCode]
	}
	if r := d.byID[w.RoomID]; r != nil && (r.code == "" || !w.ByClient) {
		return r
	}
	return nil
}

// vacancy returns the oldest public room that w fits in, or nil.
func (d *directory) vacancy(k *kind, w *fleet.Wish) *Room {
	if d.srv.leaving.Err() != nil && d.srv.node != nil {
		return nil
	}
	if w.Family != "" { // so that asking again for a full room gives the same copy
		for _, r := range k.rooms {
			if r.family == w.Family && r.places[w.Users[0]] != nil && r.fits(w.Users) && r.refusal(w.Users[0]) == nil {
				return r
			}
		}
	}
	for _, r := range k.rooms {
		if len(r.places)+len(w.Users) <= k.capacity && !r.locked && (w.Family == "" || w.Family == r.family) && !r.inDoubt() {
			return r
		}
	}
	return nil
}

func (r *Room) fits(users []string) bool {
	taken := len(r.places)
	for _, user := range users {
		if r.places[user] == nil {
			taken++
		}
	}
	return taken <= r.kind.capacity
}

// errNoKind tells a misspelt kind from one whose rooms are all closed or full.
var errNoKind = wire.ErrNoRoom.With("cause", "no such kind")

// reserve promises places in the room that w picks. With open, it opens a room if
// none will do; a cluster has its stewards for that.
func (d *directory) reserve(w *fleet.Wish, open bool) (spot, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if w.InviteCode+w.RoomID != "" {
		r := d.named(w)
		if r == nil {
			return spot{}, wire.ErrNoRoom
		}
		switch refusal := r.refusal(w.Users[0]); {
		case refusal != nil:
			return spot{}, refusal
		case r.fits(w.Users):
			return r.promise(w.Users, false), nil
		case !r.kind.copies || r.family != r.id || r.code != "":
			return spot{}, wire.ErrRoomFull
		case !open:
			return spot{Spot: fleet.Spot{Overflow: r.kind.name}}, nil
		}
		w = &fleet.Wish{Kind: r.kind.name, Family: r.id, Users: w.Users}
	}
	k := d.kinds[w.Kind]
	if k == nil {
		return spot{}, errNoKind
	}
	if r := d.vacancy(k, w); r != nil {
		return r.promise(w.Users, false), nil
	} else if !open {
		return spot{}, wire.ErrNoRoom
	}
	o, err := k.nextRoom(w, k.families(w))
	if err != nil {
		return spot{}, err
	}
	r, err := d.create(o, roomOrigin{})
	if err != nil {
		return spot{}, err
	}
	return spot{fleet.Spot{RoomID: r.id}, r}, nil
}

// families describes the open rooms that w could get a copy of. Only the oldest
// can be chosen, so the others' Args, which clients make, are left out.
func (k *kind) families(w *fleet.Wish) (families []fleet.Family) {
	if !k.copies {
		return nil
	}
	index := make(map[string]int)
	for _, r := range k.rooms {
		if w.Family != "" && w.Family != r.family {
			continue
		}
		i, known := index[r.family]
		if !known {
			i, index[r.family] = len(families), len(families)
			families = append(families, fleet.Family{ID: r.family, Oldest: r.serial})
		}
		families[i].Numbers = append(families[i].Numbers, r.number)
		if len(families) == 1 {
			families[0].Args = r.args
		}
	}
	return families
}

// nextRoom describes the room to open for a wish that fits in none: a copy, under
// the lowest free number, of the room that it names or else of the kind's oldest.
func (k *kind) nextRoom(w *fleet.Wish, families []fleet.Family) (*fleet.Opening, error) {
	if len(w.Users) > k.capacity {
		return nil, wire.ErrRoomFull
	}
	o := &fleet.Opening{Kind: k.name, Users: w.Users, Number: 1}
	if len(families) == 0 {
		if w.Family != "" || k.serverOnly && w.ByClient {
			return nil, wire.ErrNoRoom
		}
		return o, nil
	}
	oldest := slices.MinFunc(families, func(a, b fleet.Family) int { return cmp.Compare(a.Oldest, b.Oldest) })
	o.Family, o.Args = oldest.ID, oldest.Args
	used := map[int]bool{1: o.Family != ""} // the original's, even while it is away
	for _, f := range families {
		for _, number := range f.Numbers {
			used[number] = used[number] || f.ID == o.Family
		}
	}
	for used[o.Number] {
		o.Number++
	}
	return o, nil
}

func (r *Room) placeOf(user string) *place {
	p := r.places[user]
	if p == nil {
		p = new(place)
		r.places[user] = p
	}
	return p
}

func (r *Room) promise(users []string, moved bool) spot {
	for _, user := range users {
		p := r.placeOf(user)
		if p.claims > 0 {
			continue
		}
		p.endPromise()
		var timer *time.Timer
		timer = time.AfterFunc(promiseTime, func() {
			r.srv.rooms.mu.Lock()
			defer r.srv.rooms.mu.Unlock()
			if p.promise == timer {
				r.withdraw(user)
			}
		})
		p.promise, p.moved = timer, p.moved || moved
	}
	return spot{fleet.Spot{RoomID: r.id}, r}
}

func (p *place) endPromise() {
	if p.promise != nil {
		p.promise.Stop()
		p.promise = nil
	}
}

func (r *Room) withdraw(user string) {
	p := r.places[user]
	if p.endPromise(); p.claims == 0 {
		delete(r.places, user)
		r.post(r.closeIfEmpty)
	}
}

// claim takes the user's place for a join that is on its way to the loop.
func (d *directory) claim(r *Room, user string) *wire.Error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !r.fits([]string{user}) { // the promise has run out
		return wire.ErrRoomFull
	}
	p := r.placeOf(user)
	p.claims++
	p.endPromise()
	return nil
}

func (d *directory) vacate(r *Room, user string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	p := r.places[user]
	if p.claims--; p.claims == 0 && p.promise == nil {
		delete(r.places, user)
	}
}

// refusal returns why the room does not take the user, capacity aside, or nil.
func (r *Room) refusal(user string) *wire.Error {
	switch p := r.places[user]; {
	case r.closing:
		return wire.ErrRoomClosed
	case r.inDoubt():
		return errNoLedger
	case r.locked && (p == nil || !p.moved):
		return wire.ErrRoomLocked
	}
	return nil
}

func (d *directory) refusal(r *Room, user string) *wire.Error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return r.refusal(user)
}
