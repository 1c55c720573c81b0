package evenstep

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/compress"
	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/ratelimit"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// A user is what outlives a session: the seats, and the turn to log in. It
// exists while it has a session, a seat, a login under way or a bucket to refill.
type user struct {
	id     string
	turn   chan struct{} // holds a value while a login replaces, loads and attaches
	pace   buckets       // the runner's; one session's has ended before the next begins
	logins int           // guarded by the server's mu

	// mu also guards the connection state of the user's sessions.
	mu          sync.Mutex
	session     *Session  // the newest, until it is saved
	seats       []*Member // in the rooms of this process
	arrivals    ratelimit.Bucket
	expressPace buckets
	offerPace   buckets
	offers      ratelimit.Bucket // for abuse only
	forgetting  *time.Timer
	stream      stream

	// In a cluster, also guarded by mu.
	fence, news uint64  // of the newest description, sent or received
	tenure      *tenure // if this node is the user's gateway
	far         []*farSeat
	surplus     uint64   // the last far seat that was one too many
	visitor     *Session // the stand-in, if another node is
}

// A stream lasts from a login or resync to the next. A room's messages are
// written for one stream and mean nothing in another, so they are dropped until
// the room has heard of the change and starts afresh.
type stream struct {
	number  uint64
	codec   compress.Codec
	sealing bool
	version uint32    // of the client's schema
	via     *trunkEnd // nil if the session is in this process
}

func (srv *Server) user(id string) *user {
	srv.mu.Lock()
	defer srv.mu.Unlock()
	return srv.users[id]
}

func (u *user) takeTurn(ctx context.Context) error {
	select {
	case u.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (u *user) endTurn() { <-u.turn }

func (srv *Server) beginUserLogin(id string) *user {
	srv.mu.Lock()
	defer srv.mu.Unlock()
	u := srv.users[id]
	if u == nil {
		u = &user{id: id, turn: make(chan struct{}, 1)}
		srv.users[id] = u
	}
	u.logins++
	return u
}

func (srv *Server) endUserLogin(u *user) {
	srv.mu.Lock()
	u.logins--
	srv.mu.Unlock()
	srv.forgetIfUnused(u)
}

func (srv *Server) forgetIfUnused(u *user) {
	srv.mu.Lock()
	defer srv.mu.Unlock()
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.logins > 0 || u.session != nil || u.seatCount() > 0 || srv.users[u.id] != u {
		return
	}
	u.dropVisitor()
	u.stream.via = nil
	switch wait := u.restedAt() - srv.now(); {
	case u.tenure != nil:
		if srv.draining.Err() == nil { // or else the node's own lease goes soon, and all with it
			u.logins++
			go srv.node.letGoIfUnused(u)
		}
	case wait <= 0 || srv.draining.Err() != nil:
		delete(srv.users, u.id)
	case u.forgetting == nil:
		u.forgetting = time.AfterFunc(wait, func() { srv.forgetIfUnused(u) })
	default:
		u.forgetting.Reset(wait)
	}
}

// The caller holds mu for the methods from here to deliver.

func (u *user) liveSession() *Session {
	if s := u.session; s != nil && s.ended == nil {
		return s
	}
	return nil
}

// anySession is liveSession, or else the stand-in.
func (u *user) anySession() *Session { return cmp.Or(u.liveSession(), u.visitor) }

func (u *user) seatCount() int { return len(u.seats) + len(u.far) }

func (u *user) seat(number uint64) *Member {
	for _, m := range u.seats {
		if m.seat == number {
			return m
		}
	}
	return nil
}

func (u *user) seatList() []*syspb.Seat {
	seats := make([]*syspb.Seat, 0, u.seatCount())
	for _, m := range u.seats {
		seats = append(seats, m.describe())
	}
	for _, f := range u.far {
		seats = append(seats, f.Seat)
	}
	return seats
}

// announce tells m's room whether the user is there, and on which stream.
func (u *user) announce(m *Member) {
	s := u.anySession()
	present, stream := s != nil && s.present, u.stream
	m.room.post(func() { m.setPresence(present, stream) })
}

func (u *user) announceAll() {
	for _, m := range u.seats {
		u.announce(m)
	}
	if u.tenure != nil {
		u.announceFar()
	}
}

// giveUpSeats takes the seats away at once, so that no later login finds them.
func (u *user) giveUpSeats(reason *wire.Error) {
	for _, m := range u.seats {
		m.room.post(func() { m.leave(reason) })
	}
	u.seats = nil
	if reason == wire.ErrShutdown { // the client will come back through another gateway
		u.announceAll()
		return
	}
	for _, f := range u.far {
		f.end.tell(fleet.LeaveRecord, &fleet.Leaving{Seat: f.Number, Reason: reason})
	}
	u.forgetFarSeats()
}

func (u *user) tellLeft(seat uint64, reason *wire.Error) {
	if s := u.liveSession(); s != nil {
		s.link.ForgetSeat(seat)
		_ = s.queueLocked(link.Encode(&syspb.RoomLeft{Seat: seat, Reason: link.ErrorToWire(reason)})) // a resync omits the seat instead
	}
}

func (s *Session) takeFromRoom(records []byte, plain bool) {
	if !plain {
		s.queueFromRoom(records)
	} else if !s.lost {
		_ = s.queued(s.link.QueueRecords(records)) // an overflow becomes a resync
	}
}

// deliver queues a room's records, if they were written for the current stream.
func (u *user) deliver(stream stream, records []byte, plain bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if s := u.liveSession(); s != nil && u.stream == stream {
		s.takeFromRoom(records, plain)
	}
}

// findSeat returns the first seat that w asks for, or nil.
func (u *user) findSeat(w *fleet.Wish) *syspb.Seat {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, seat := range u.seatList() {
		if satisfies(seat, w) {
			return seat
		}
	}
	return nil
}

// addSeat records a seat that a room has granted to s, and tells the client.
func (u *user) addSeat(s *Session, m *Member) *wire.Error {
	u.mu.Lock()
	defer u.mu.Unlock()
	switch {
	case s.ended != nil:
		return s.ended
	case s.far != nil && s.far.end.ctx.Err() != nil:
		return wire.ErrNoSession
	case u.seatCount() >= s.srv.config.Limits.SeatsPerUser:
		return wire.ErrTooManySeats
	}
	u.seats = append(u.seats, m)
	if s.far != nil {
		m.tellSeated(s.id)
	} else {
		_ = s.queueLocked(link.Encode(&syspb.RoomJoined{Seat: m.describe()})) // a resync lists the seat instead
	}
	if !s.present || m.stream != u.stream {
		u.announce(m)
	}
	return nil
}

// removeSeat tells the client that a seat has ended, unless it knows.
func (u *user) removeSeat(m *Member, reason *wire.Error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	i := slices.Index(u.seats, m)
	if i < 0 {
		return
	}
	u.seats = slices.Delete(u.seats, i, i+1)
	if gateway := u.stream.via; gateway != nil {
		gateway.tell(fleet.LeftRecord, &fleet.Leaving{Seat: m.seat, Reason: reason})
	} else {
		u.tellLeft(m.seat, reason)
	}
}
