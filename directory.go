package evenstep

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/wire"
)

// A directory holds the rooms of this process.
type directory struct {
	srv      *Server
	kinds    map[string]*kind // written only while registering
	lastSeat atomic.Uint64
	seats    atomic.Int64 // in all rooms

	mu         sync.Mutex
	byID       map[string]*Room // until saved, so that an id is not reused before
	byCode     map[string]*Room
	lastSerial uint64
	closed     bool
}

func (d *directory) init(srv *Server) {
	d.srv = srv
	d.kinds, d.byID, d.byCode = make(map[string]*kind), make(map[string]*Room), make(map[string]*Room)
}

// A roomOrigin is what a cluster gives a new room.
type roomOrigin struct {
	lease   fleet.Lease
	saved   []byte
	stashed bool // saved is to be discarded once New has taken it
	pinned  bool
}

func (d *directory) open(o *fleet.Opening, origin roomOrigin) (*Room, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.create(o, origin)
}

// create opens a room. Its New hook runs before anything else that is posted.
// The caller holds mu.
func (d *directory) create(o *fleet.Opening, origin roomOrigin) (*Room, error) {
	srv, k := d.srv, d.kinds[o.Kind]
	switch {
	case d.closed:
		return nil, wire.ErrShutdown
	case d.byID[o.ID] != nil:
		return nil, wire.ErrRoomExists
	case len(d.byID) >= srv.config.Limits.Rooms:
		return nil, wire.ErrServerFull.With("limit", "rooms")
	}
	if d.lastSerial++; srv.node != nil { // so that all nodes' rooms sort by age
		d.lastSerial = max(d.lastSerial, uint64(srv.now().Microseconds()))
	}
	r := &Room{
		srv: srv, kind: k, id: o.ID, serial: d.lastSerial, permanent: o.Permanent, args: o.Args,
		family: o.Family, number: o.Number, roomOrigin: origin, places: make(map[string]*place),
		emptied: make(chan struct{}), byUser: make(map[*user]*Member), timers: make(map[*Timer]struct{}),
	}
	if r.id == "" {
		r.id = strings.ToLower(rand.Text()[:16])
	}
	if r.number == 0 {
		r.family, r.number = r.id, 1
	}
	r.promise(o.Users, o.Moved)
	d.byID[r.id] = r
	if o.Private {
		for r.code = o.InviteCode; r.code == "" || d.byCode[r.code] != nil; {
			r.code = newInviteCode()
		}
		d.byCode[r.code] = r
	} else {
		k.rooms = append(k.rooms, r)
	}
	r.ctx, r.cancel = context.WithCancel(srv.alive)
	r.loop.Pool, r.loop.AfterBatch = &srv.pool, r.afterBatch
	srv.work.Add(1) // shutdown sets closed before it waits
	k.roomGauge.Inc()
	r.post(r.open)
	return r, nil
}

// newInviteCode returns 40 random bits in characters that are hard to confuse.
func newInviteCode() string {
	const alphabet = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"
	code := make([]byte, 8)
	_, _ = rand.Read(code) // never fails
	for i, b := range code {
		code[i] = alphabet[int(b)%len(alphabet)]
	}
	return string(code)
}

// tidyInviteCode forgives the ways in which people type a code.
func tidyInviteCode(code string) string {
	return strings.ToUpper(strings.Join(strings.Fields(strings.ReplaceAll(code, "-", " ")), ""))
}

func (d *directory) find(id string) *Room {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.byID[id]
}

// list returns up to l.Limit public rooms that were created after the serial
// number l.After.
func (d *directory) list(l *fleet.Listing) (page []fleet.Room) {
	d.mu.Lock()
	defer d.mu.Unlock()
	k := d.kinds[l.Kind]
	if k == nil {
		return nil
	}
	start, found := k.position(l.After)
	if found {
		start++
	}
	for _, r := range k.rooms[start:min(len(k.rooms), start+l.Limit)] {
		page = append(page, r.info())
	}
	return page
}

func (k *kind) position(serial uint64) (int, bool) {
	return slices.BinarySearchFunc(k.rooms, serial, func(r *Room, serial uint64) int { return cmp.Compare(r.serial, serial) })
}

// info describes the room. The caller holds the directory's mu.
func (r *Room) info() fleet.Room {
	return fleet.Room{
		ID: r.id, Kind: r.kind.name, InviteCode: r.code, Label: r.label,
		Number: r.number, Members: len(r.places), Capacity: r.kind.capacity, Locked: r.locked, Serial: r.serial,
	}
}

// unlist marks r as closing. Only the first call returns true.
func (d *directory) unlist(r *Room) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return r.unlist()
}

func (d *directory) unlistIfEmpty(r *Room) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(r.places) == 0 && r.unlist()
}

func (r *Room) unlist() bool {
	if r.closing {
		return false
	}
	r.closing = true
	for _, p := range r.places {
		p.endPromise()
	}
	if i, found := r.kind.position(r.serial); found {
		r.kind.rooms = slices.Delete(r.kind.rooms, i, i+1)
	}
	return true
}

// remove forgets a room that has closed and saved.
func (d *directory) remove(r *Room) {
	d.mu.Lock()
	delete(d.byID, r.id)
	delete(d.byCode, r.code)
	d.mu.Unlock()
	r.kind.roomGauge.Dec()
	d.srv.work.Done()
}

// closeAll closes every room for good. A channel closes when its room's
// members have left.
func (d *directory) closeAll() []<-chan struct{} {
	d.mu.Lock()
	d.closed = true
	d.mu.Unlock()
	var emptied []<-chan struct{}
	for _, r := range d.all() {
		r.close(wire.ErrShutdown)
		emptied = append(emptied, r.emptied)
	}
	return emptied
}

func (d *directory) all() []*Room {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Values(d.byID))
}

func (d *directory) count() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.byID)
}
