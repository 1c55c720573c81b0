package evenstep

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/evenstep/evenstep/internal/compress"
	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/internal/varint"
	"github.com/evenstep/evenstep/wire"
)

// A visitor is a user whose gateway is another node. Here they have seats, and a
// stand-in for their session. Only the gateway with the newest fence is heard.

// overtake notes a newer gateway, which may be this node. The caller holds mu.
func (u *user) overtake(fence uint64) {
	if old := u.stream.via; old != nil {
		old.tell(fleet.FencedRecord, &fleet.Visitor{User: u.id, Fence: fence})
	}
	if u.dropVisitor() {
		u.announceAll()
	}
	u.fence, u.news = fence, 0
}

// dropVisitor ends the stand-in, if there is one. The caller holds mu.
func (u *user) dropVisitor() (had bool) {
	s := u.visitor
	if s != nil {
		s.ended, s.present, u.visitor = wire.ErrNoSession, false, nil
		s.over.Store(true)
		s.cancel()
	}
	return s != nil
}

// loseVisitor makes a user away whose gateway is lost. Their seats wait.
func (u *user) loseVisitor(s *Session) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.visitor == s && u.dropVisitor() {
		u.announceAll()
	}
}

// admit takes what a gateway says of a user, unless it is old news, and returns
// the stand-in, if the session that v describes is still theirs.
func (e *trunkEnd) admit(u *user, v *fleet.Visitor) *Session {
	u.mu.Lock()
	defer u.mu.Unlock()
	switch {
	case v.Fence < u.fence:
		e.tell(fleet.FencedRecord, &fleet.Visitor{User: u.id, Fence: u.fence})
		return nil
	case e.ctx.Err() != nil:
		return nil
	case v.Fence > u.fence:
		if u.tenure != nil {
			u.loseTenure()
		}
		u.overtake(v.Fence)
	}
	if v.News > u.news {
		e.update(u, v)
	}
	if s := u.visitor; s != nil && s.id == v.Session && s.far.end == e {
		return s
	}
	return nil
}

func (e *trunkEnd) update(u *user, v *fleet.Visitor) {
	if s := u.visitor; s != nil && (s.id != v.Session || s.far.end != e) {
		u.dropVisitor()
	}
	if u.visitor == nil && v.Live {
		s := e.standIn(u, v)
		s.ctx, s.cancel = context.WithCancel(e.ctx)
		u.visitor = s
		context.AfterFunc(s.ctx, func() { u.loseVisitor(s) })
	} else if v.Live {
		u.visitor.present, u.visitor.addr, u.visitor.far.quality = v.Present, v.Addr, v.Quality
	}
	switched := u.stream.via != e
	u.news, u.stream = v.News, stream{v.Stream, compress.Codec(v.Codec), v.Sealing, v.Version, e}
	for _, m := range u.seats {
		if switched {
			m.tellSeated(fleet.SessionID{})
		}
		u.announce(m)
	}
}

// tellSeated needs the user's mu.
func (m *Member) tellSeated(asker fleet.SessionID) {
	u, n := m.user, m.room.srv.node
	n.seatsMu.Lock()
	n.visiting[m.seat] = m
	n.seatsMu.Unlock()
	u.stream.via.tell(fleet.SeatedRecord, &fleet.Seated{User: u.id, Fence: u.fence, News: u.news, Session: asker, Seat: m.describe()})
}

func (n *node) forgetMember(m *Member) {
	n.seatsMu.Lock()
	defer n.seatsMu.Unlock()
	delete(n.visiting, m.seat)
}

// lockMember returns a member whose gateway is at the other end, with its user's
// mu held, or nil.
func (e *trunkEnd) lockMember(seat uint64) *Member {
	e.node.seatsMu.RLock()
	m := e.node.visiting[seat]
	e.node.seatsMu.RUnlock()
	if m == nil {
		return nil
	}
	if m.user.mu.Lock(); m.user.stream.via == e {
		return m
	}
	m.user.mu.Unlock()
	return nil
}

func (e *trunkEnd) takePresence(v *fleet.Visitor) {
	if u := e.node.srv.user(v.User); u != nil {
		e.admit(u, v)
	}
}

// adopted tells a user's new gateway of their seats here.
func (n *node) adopted(_ context.Context, from *trunkEnd, v *fleet.Visitor) (nothing, error) {
	if from != nil {
		from.takePresence(v)
	}
	return nothing{}, nil
}

func (n *node) sit(ctx context.Context, from *trunkEnd, sitting *fleet.Sitting) (*syspb.Seat, error) {
	r := n.srv.rooms.find(sitting.RoomID)
	if r == nil {
		return nil, wire.ErrRoomClosed
	}
	u := n.srv.beginUserLogin(sitting.Visitor.User)
	defer n.srv.endUserLogin(u)
	s := from.admit(u, &sitting.Visitor)
	if s == nil {
		return nil, wire.ErrNoSession
	}
	// The user must not be forgotten while the room may still seat them.
	return s.sit(context.WithoutCancel(ctx), r, sitting.Args)
}

// giveUp takes a seat away at once, so that no later login finds it.
func (e *trunkEnd) giveUp(l *fleet.Leaving) {
	if m := e.lockMember(l.Seat); m != nil {
		defer m.user.mu.Unlock()
		m.user.seats = slices.DeleteFunc(m.user.seats, func(other *Member) bool { return other == m })
		m.room.post(func() { m.leave(l.Why()) })
	}
}

func (n *node) leaveSeat(ctx context.Context, from *trunkEnd, l *fleet.Leaving) (nothing, error) {
	m := from.lockMember(l.Seat)
	if m == nil {
		return nothing{}, wire.ErrNoSeat
	}
	m.user.mu.Unlock()
	return nothing{}, m.askToLeave(ctx)
}

func (e *trunkEnd) takeQuality(r *varint.Reader) {
	seat, rtt, loss, flags := r.Uint(math.MaxUint64), r.Uint(math.MaxInt64), r.Uint(math.MaxUint64), r.Uint(math.MaxUint64)
	if m := e.lockMember(seat); m != nil {
		defer m.user.mu.Unlock()
		if s := m.user.visitor; s != nil {
			s.far.quality = wire.Quality{RTT: time.Duration(rtt), Loss: float64(loss) / 1e6, Lane: flags&1 != 0, Weak: flags&2 != 0}
		}
	}
}
