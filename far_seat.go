package evenstep

import (
	"context"
	"encoding/binary"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// A farSeat is a gateway's record of a seat in another node's room.
type farSeat struct {
	*syspb.Seat
	user *user

	// Guarded by user.mu.
	end        *trunkEnd // nil once the seat is forgotten
	home       *node
	weak       bool // as the room was last told
	reportedAt time.Duration
}

func (n *node) farSeat(number uint64) *farSeat {
	n.seatsMu.RLock()
	defer n.seatsMu.RUnlock()
	return n.farSeats[number]
}

func (n *node) allFarSeats() []*farSeat {
	n.seatsMu.RLock()
	defer n.seatsMu.RUnlock()
	return slices.Collect(maps.Values(n.farSeats))
}

// The caller holds the user's mu for the methods from here to sit.

func (u *user) farSeat(number uint64) *farSeat {
	for _, f := range u.far {
		if f.Number == number {
			return f
		}
	}
	return nil
}

// describe says who u, whose gateway this is, is now.
func (n *node) describe(u *user) *fleet.Visitor {
	u.news = n.news.Add(1)
	v := &fleet.Visitor{User: u.id, Fence: u.fence, News: u.news}
	if s := u.liveSession(); s != nil {
		v.Session, v.Live, v.Present, v.Attrs, v.Addr = s.id, true, s.present, s.attrs, s.addr
		v.Stream, v.Codec, v.Sealing, v.Version = u.stream.number, uint8(s.codec), u.stream.sealing, s.version
		v.Quality = s.link.Quality(n.srv.now())
	}
	return v
}

// announceFar is announceAll for the other nodes, each of which hears once.
func (u *user) announceFar() {
	if len(u.far) == 0 {
		u.news = 0 // so that a seat which is on its way gets the news
		return
	}
	news := toJSON(u.far[0].home.describe(u))
	for i, f := range u.far {
		if !slices.ContainsFunc(u.far[:i], func(told *farSeat) bool { return told.end == f.end }) {
			f.end.trunk.Send(fleet.PresenceRecord, nil, news)
		}
	}
}

func (f *farSeat) forget() {
	u, n := f.user, f.home
	u.far, f.end = slices.DeleteFunc(u.far, func(other *farSeat) bool { return other == f }), nil
	n.seatsMu.Lock()
	defer n.seatsMu.Unlock()
	delete(n.farSeats, f.Number)
}

func (u *user) forgetFarSeats() {
	for len(u.far) > 0 {
		u.far[0].forget()
	}
}

func (f *farSeat) endWith(reason *wire.Error) {
	f.forget()
	f.user.tellLeft(f.Number, reason)
}

// sitFar takes the place that a game node has set aside.
func (s *Session) sitFar(ctx context.Context, at fleet.Spot, args *syspb.Args) (*syspb.Seat, error) {
	n, u := s.srv.node, s.user
	e, err := n.trunk(ctx, at.Node)
	if err != nil {
		return nil, err
	}
	u.mu.Lock()
	visitor, live := n.describe(u), u.liveSession() == s
	u.mu.Unlock()
	if !live {
		return nil, wire.ErrNoSession
	}
	seat, err := fromJSON[*syspb.Seat](e.trunk.Call(ctx, "sit", toJSON(&fleet.Sitting{Visitor: *visitor, RoomID: at.RoomID, Args: args})))
	u.mu.Lock()
	defer u.mu.Unlock()
	switch {
	case s.ended != nil:
		return nil, wire.ErrNoSession
	case err == nil && u.surplus == seat.GetNumber():
		return nil, wire.ErrTooManySeats
	}
	return seat, err
}

// seated records a seat. It comes before the answer to a join or an adoption.
func (e *trunkEnd) seated(news *fleet.Seated) {
	n, number := e.node, news.Seat.GetNumber()
	u := n.srv.user(news.User)
	refuse := func(reason *wire.Error) { e.tell(fleet.LeaveRecord, &fleet.Leaving{Seat: number, Reason: reason}) }
	asked := news.Session != fleet.SessionID{}
	if u == nil {
		if asked {
			refuse(wire.ErrNoSession)
		}
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	s, f := u.liveSession(), u.farSeat(number)
	switch {
	case f != nil:
		f.end = e
	case asked && (s == nil || s.id != news.Session):
		refuse(wire.ErrNoSession)
		return
	case u.tenure == nil || u.fence != news.Fence || news.Seat == nil:
		return // for the next gateway
	case u.seatCount() >= n.srv.config.Limits.SeatsPerUser:
		u.surplus = number
		refuse(wire.ErrTooManySeats)
		return
	default:
		f = &farSeat{Seat: news.Seat, user: u, end: e, home: n}
		u.far = append(u.far, f)
		n.seatsMu.Lock()
		n.farSeats[number] = f
		n.seatsMu.Unlock()
		if s != nil {
			_ = s.queueLocked(link.Encode(&syspb.RoomJoined{Seat: f.Seat})) // a resync lists the seat instead
		}
	}
	if news.News != u.news {
		u.announceFar()
	}
}

func (e *trunkEnd) left(l *fleet.Leaving) {
	if f := e.node.farSeat(l.Seat); f != nil {
		f.endIfOn(e, l.Why())
	}
}

func (f *farSeat) endIfOn(e *trunkEnd, reason *wire.Error) (ended bool) {
	f.user.mu.Lock()
	if ended = f.end == e; ended {
		f.endWith(reason)
	}
	f.user.mu.Unlock()
	e.node.srv.forgetIfUnused(f.user)
	return ended
}

// recoverSeats follows a broken trunk. If the node is still there, its seats go
// on after a resync, since messages may be missing. Otherwise they are lost.
func (e *trunkEnd) recoverSeats() {
	n := e.node
	var seats []*farSeat
	users := make(map[*user]bool)
	for _, f := range n.allFarSeats() {
		f.user.mu.Lock()
		if f.end == e {
			seats, users[f.user] = append(seats, f), true
		}
		f.user.mu.Unlock()
	}
	if len(seats) == 0 || n.srv.draining.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(n.srv.draining, 2*askTimeout)
	defer cancel()
	if again, err := n.trunk(ctx, e.Peer()); err == nil {
		var all sync.WaitGroup
		for u := range users {
			all.Go(func() { again.readopt(ctx, u) })
		}
		all.Wait()
	}
	lost := 0
	for _, f := range seats {
		if f.endIfOn(e, wire.ErrRoomLost) {
			lost++
		}
	}
	if lost > 0 {
		n.series.seatsLost.WithLabelValues().Add(float64(lost))
		n.srv.log.Warn("a game node was lost, and its seats with it", "node", e.Peer(), "seats", lost)
	}
}

func (e *trunkEnd) readopt(ctx context.Context, u *user) {
	u.mu.Lock()
	if s := u.liveSession(); s != nil {
		s.forceResync(wire.ErrDisconnected)
	}
	visitor, held := e.node.describe(u), u.tenure != nil
	u.mu.Unlock()
	if held {
		_, _ = e.trunk.Call(ctx, "adopt", toJSON(visitor)) // the seats that it does not name are lost
	}
}

// qualityEvery is how often a room hears of a link that has not become weak or well.
const qualityEvery = 5 * time.Second

func (n *node) reportQuality() {
	now := n.srv.now()
	var head []byte
	for _, f := range n.allFarSeats() {
		f.user.mu.Lock()
		if s := f.user.liveSession(); s != nil && f.end != nil {
			if q := s.link.Quality(now); q.Weak != f.weak || now >= f.reportedAt+qualityEvery {
				f.weak, f.reportedAt = q.Weak, now
				head = appendNumbers(head[:0], f.Number, uint64(max(q.RTT, 0)), uint64(q.Loss*1e6), bit(q.Lane)+2*bit(q.Weak))
				f.end.trunk.Send(fleet.QualityRecord, head, nil)
			}
		}
		f.user.mu.Unlock()
	}
}

func appendNumbers(dst []byte, numbers ...uint64) []byte {
	for _, number := range numbers {
		dst = binary.AppendUvarint(dst, number)
	}
	return dst
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
