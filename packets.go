package evenstep

import (
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/drop"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/metrics"
	"github.com/evenstep/evenstep/wire"
)

// Packets are the realtime messages of worlds and battles. There is one each
// way for every player and tick, so they take a short cut between the socket
// and the room.

// maxWaitingPackets bounds the packets that wait for one room, and
// maxWaitingPacketBytes their bodies.
const (
	maxWaitingPackets     = 1 << 16
	maxWaitingPacketBytes = 8 << 20
)

type packetRoute struct {
	inside.PacketRoute
	id       wire.ID
	received metrics.Counter
}

func (is *insideServer) OnPacket(kind string, typ *wire.Type, route inside.PacketRoute) {
	srv := (*Server)(is)
	srv.mustBeUnstarted("a function that registers a handler")
	k := srv.rooms.kinds[kind]
	k.packets = append(k.packets, &packetRoute{route, typ.ID, srv.metrics.Received.WithLabelValues(typ.Name)})
}

func (k *kind) packetRoute(id wire.ID) *packetRoute {
	for _, route := range k.packets {
		if route.id == id {
			return route
		}
	}
	return nil
}

type packet struct {
	route   *packetRoute
	member  *Member
	stream  uint64
	arrived time.Duration
	end     int // of its body
}

type packetBatch struct {
	packets []packet
	bodies  []byte
}

// A packetInbox holds the packets that wait for a room's loop.
type packetInbox struct {
	mu      sync.Mutex
	waiting packetBatch
	posted  bool

	taken packetBatch // the loop's
}

// receivePacket reports whether m was a packet. The caller holds user.mu.
func (s *Session) receivePacket(m *frame.Message) bool {
	member := s.user.seat(m.Seat)
	if member == nil {
		return s.forwardPacket(m)
	}
	r := member.room
	route := r.kind.packetRoute(m.ID)
	switch {
	case route == nil:
		return false
	case m.Codec != 0 || len(m.Body) > inside.MaxPacket:
		s.srv.dropped(drop.Malformed)
		return true
	}
	r.takePacket(packet{route: route, member: member, stream: s.user.stream.number, arrived: s.inbox.now}, m.Body)
	return true
}

func (r *Room) takePacket(p packet, body []byte) {
	in := &r.packets
	in.mu.Lock()
	defer in.mu.Unlock()
	b := &in.waiting
	if len(b.packets) == maxWaitingPackets || len(b.bodies) > maxWaitingPacketBytes {
		r.srv.dropped(drop.Backlog)
		return
	}
	b.bodies = append(b.bodies, body...)
	p.end = len(b.bodies)
	b.packets = append(b.packets, p)
	if !p.route.AtTick && !in.posted {
		in.posted = true
		r.loop.Post((*packetRun)(r))
	}
}

type packetRun Room

func (p *packetRun) Run() {
	r := (*Room)(p)
	r.game(r.runPackets)
}

// runPackets is game code, as far as panics go.
func (r *Room) runPackets() {
	in := &r.packets
	in.mu.Lock()
	in.taken, in.waiting = in.waiting, packetBatch{in.taken.packets[:0], in.taken.bodies[:0]}
	in.posted = false
	in.mu.Unlock()

	state, start := r.hooks.state(), 0
	for _, p := range in.taken.packets {
		p.route.received.Inc()
		// One from before a resync or a new login would mislead a room that has started afresh.
		if m := p.member; m.state == seated && m.stream.number == p.stream {
			p.route.Handle(state, m, in.taken.bodies[start:p.end], p.arrived)
		}
		start = p.end
	}
	clear(in.taken.packets)
}

func (m *insideMember) SendPacket(id wire.ID, body []byte) {
	if m.state == joining || m.state == gone {
		return
	}
	if m.stream.via != nil {
		(*Member)(m).sendPacketFar(id, body)
		return
	}
	u := m.user
	u.mu.Lock()
	defer u.mu.Unlock()
	s := u.liveSession()
	if s == nil || u.stream != m.stream {
		m.room.srv.dropped(drop.NoPath)
		return
	}
	s.sendPacket(m.seat, id, body)
}

// sendPacket needs user.mu.
func (s *Session) sendPacket(seat uint64, id wire.ID, body []byte) {
	out := frame.Message{ID: id, Class: wire.Realtime, Keyed: true, Seat: seat, Body: body}
	now := s.srv.now()
	if s.link.QueueLatest(&out, now) != nil {
		s.srv.dropped(drop.Unsendable)
	}
	s.flushHere(now)
}
