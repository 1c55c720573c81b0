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

	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// A directory finds rooms and sets places aside in them, so that two joins
// never race for a room's last seat.
type directory struct {
	srv      *Server
	kinds    map[string]*kind // written only while registering
	lastSeat atomic.Uint64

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

// create opens a room. Its New hook runs before anything else that is posted.
// The caller holds mu.
func (d *directory) create(k *kind, options RoomOptions, args *syspb.Args) (*Room, error) {
	srv := d.srv
	switch {
	case d.closed:
		return nil, wire.ErrShutdown
	case d.byID[options.ID] != nil:
		return nil, wire.ErrRoomExists
	case len(d.byID) >= srv.config.Limits.Rooms:
		return nil, wire.ErrServerFull.With("limit", "rooms")
	}
	d.lastSerial++
	r := &Room{
		srv: srv, kind: k, id: options.ID, serial: d.lastSerial, permanent: options.Permanent, args: args,
		emptied: make(chan struct{}), byUser: make(map[*user]*Member), timers: make(map[*Timer]struct{}),
	}
	if r.id == "" {
		r.id = strings.ToLower(rand.Text()[:16])
	}
	d.byID[r.id] = r
	if options.Private {
		for r.code == "" || d.byCode[r.code] != nil {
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

// reserve sets a place aside in the room that target picks. A client cannot
// reach a private room by its id.
func (d *directory) reserve(target JoinOptions, byClient bool) (*Room, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var r *Room
	switch k := d.kinds[target.Kind]; {
	case target.InviteCode != "":
		r = d.byCode[target.InviteCode]
	case target.RoomID != "":
		if r = d.byID[target.RoomID]; r != nil && r.code != "" && byClient {
			r = nil
		}
	case k == nil:
	default:
		if i := slices.IndexFunc(k.rooms, func(r *Room) bool { return !r.locked && r.taken < k.capacity }); i >= 0 {
			r = k.rooms[i]
		} else if !k.serverOnly || !byClient {
			return d.createReserved(k, RoomOptions{}, nil)
		}
	}
	switch {
	case r == nil:
		return nil, wire.ErrNoRoom
	case r.refusal() != nil:
		return nil, r.refusal()
	case r.taken >= r.kind.capacity:
		return nil, wire.ErrRoomFull
	}
	r.taken++
	return r, nil
}

// createReserved is create with the first place set aside.
func (d *directory) createReserved(k *kind, options RoomOptions, args *syspb.Args) (*Room, error) {
	r, err := d.create(k, options, args)
	if err == nil {
		r.taken++
	}
	return r, err
}

// refusal returns why the room takes no member, capacity aside, or nil. The
// caller holds the directory's mu.
func (r *Room) refusal() *wire.Error {
	switch {
	case r.closing:
		return wire.ErrRoomClosed
	case r.locked:
		return wire.ErrRoomLocked
	}
	return nil
}

func (d *directory) refusal(r *Room) *wire.Error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return r.refusal()
}

func (d *directory) vacate(r *Room) {
	d.mu.Lock()
	defer d.mu.Unlock()
	r.taken--
}

func (d *directory) find(id string) *Room {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.byID[id]
}

// list returns up to limit public rooms that were created after the serial
// number after, and the number that the next page starts after, or 0.
func (d *directory) list(k *kind, after uint64, limit int) (page []RoomInfo, next uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	start, found := k.position(after)
	if found {
		start++
	}
	rooms := k.rooms[start:]
	if len(rooms) > limit {
		rooms, next = rooms[:limit], rooms[limit-1].serial
	}
	for _, r := range rooms {
		page = append(page, r.info())
	}
	return page, next
}

func (k *kind) position(serial uint64) (int, bool) {
	return slices.BinarySearchFunc(k.rooms, serial, func(r *Room, serial uint64) int { return cmp.Compare(r.serial, serial) })
}

// info describes the room. The caller holds the directory's mu.
func (r *Room) info() RoomInfo {
	return RoomInfo{
		ID: r.id, Kind: r.kind.name, InviteCode: r.code, Label: r.label,
		Members: r.taken, Capacity: r.kind.capacity, Locked: r.locked,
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
	return r.taken == 0 && r.unlist()
}

func (r *Room) unlist() bool {
	if r.closing {
		return false
	}
	r.closing = true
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
	rooms := slices.Collect(maps.Values(d.byID))
	d.mu.Unlock()
	var emptied []<-chan struct{}
	for _, r := range rooms {
		r.close(wire.ErrShutdown)
		emptied = append(emptied, r.emptied)
	}
	return emptied
}

func (d *directory) count() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.byID)
}
