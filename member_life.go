package evenstep

import (
	"slices"

	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// A seat is joined, away and back any number of times, then left. All of this
// runs on the room's loop.

// seat gives s the place that the directory has set aside for it.
func (r *Room) seat(s *Session, args *syspb.Args) (*Member, error) {
	m := r.byUser[s.user]
	var err error
	switch refusal := r.srv.rooms.refusal(r, s.user.id); {
	case r.failure != nil:
		err = r.failure
	case refusal != nil:
		err = refusal
	case s.over.Load():
		err = wire.ErrNoSession
	case m == nil:
		return r.admit(s, args)
	}
	r.vacate(s.user)
	return m, err
}

func (r *Room) admit(s *Session, args *syspb.Args) (*Member, error) {
	m := &Member{room: r, user: s.user, seat: r.srv.rooms.lastSeat.Add(1), attrs: s.attrs, args: args, logged: len(r.log.entries)}
	s.user.mu.Lock()
	m.stream = s.user.stream
	s.user.mu.Unlock()
	r.members, r.byUser[m.user] = append(r.members, m), m
	r.kind.seatGauge.Inc()
	r.srv.rooms.seats.Add(1)
	err := error(wire.ErrInternal)
	r.game(func() { err = r.hooks.join(m) })
	if err != nil {
		m.remove()
		r.vacate(m.user)
		return nil, err
	}
	if refusal := m.user.addSeat(s, m); refusal != nil {
		m.leave(refusal) // still joining, so nothing that it was sent leaves
		return nil, refusal
	}
	m.state = seated
	m.flush()
	return m, nil
}

// vacate gives a place back to the directory.
func (r *Room) vacate(u *user) {
	r.srv.rooms.vacate(r, u.id)
	r.closeIfEmpty()
}

func (m *Member) remove() {
	r := m.room
	m.state = gone
	m.dropPending()
	m.hold.Stop()
	r.members = slices.DeleteFunc(r.members, func(other *Member) bool { return other == m })
	delete(r.byUser, m.user)
	r.kind.seatGauge.Dec()
	r.srv.rooms.seats.Add(-1)
}

func (m *Member) leave(reason *wire.Error) {
	if m.state == gone {
		return
	}
	r := m.room
	m.flush()
	m.remove()
	r.game(func() { r.hooks.leave(m, reason) })
	// Before the client hears of it, so that it finds the place free.
	r.vacate(m.user)
	m.user.removeSeat(m, reason)
	if n := r.srv.node; n != nil {
		n.forgetMember(m)
	}
	r.srv.forgetIfUnused(m.user)
}

// setPresence acts on an announcement from the member's user.
func (m *Member) setPresence(present bool, stream stream) {
	if m.state == gone {
		return
	}
	r := m.room
	fresh := stream != m.stream
	if !m.away && (!present || fresh) {
		m.away = true
		m.hold = r.After(r.kind.seatHold, func() { m.leave(wire.ErrExpired) })
		r.game(func() { r.hooks.away(m) })
	}
	if !m.away || !present {
		return
	}
	m.away = false
	m.hold.Stop()
	if fresh {
		m.stream = stream
		m.dropPending()
		for _, v := range m.views {
			m.sendWhole(v)
		}
	}
	r.game(func() { r.hooks.back(m, fresh) })
}
