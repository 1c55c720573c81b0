package evenstep

import (
	"context"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/evenstep/evenstep/internal/admit"
	"github.com/evenstep/evenstep/internal/bufpool"
	"github.com/evenstep/evenstep/internal/bulk/porter"
	"github.com/evenstep/evenstep/internal/compress"
	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/payload"
	"github.com/evenstep/evenstep/wire"
)

type sessionID = fleet.SessionID

// A Session is a logged-in player. It outlives connections: while the player
// is away, what is sent waits for the resume. Its methods are safe for
// concurrent use.
type Session struct {
	srv         *Server
	user        *user
	id          sessionID
	instance    sessionID // of the client object that logged in
	secret      [32]byte
	ticket      *admit.Ticket // its place among the sessions of its address
	began       time.Duration
	attrs       map[string]string
	codec       compress.Codec
	noTransfers bool
	dry         bool    // a stand-in, in a dual run
	far         *remote // set in a stand-in for a session on another node
	tenure      *tenure
	fence       uint64
	version     uint32
	data        []any // by index in srv.data, as far as loaded
	ctx         context.Context
	cancel      context.CancelFunc
	over        atomic.Bool   // ended != nil, without the lock
	saved       chan struct{} // closed when nothing more of the session will run

	// Guarded by user.mu.
	conn      *conn // nil while away
	addr      netip.Addr
	link      link.Link
	timer     *time.Timer
	expires   time.Duration // while away
	epoch     uint64        // counts resyncs
	attempt   uint64        // of the last resume
	inbox     inbox
	express   *express
	porter    *porter.Porter // nil until the first transfer
	stall     stall
	due       dueHooks
	quiet     chan struct{} // set by stopIntake
	ended     *wire.Error
	confirmed bool // the client has shown that it got the login's answer
	lost      bool // the queue overflowed, so only a resync can follow
	loggedOut bool // ends once the inbox has run
	running   bool // a runner is at work
	welcomed  bool // OnLogin has returned
	present   bool // as the rooms were last told
	abusive   bool // found while the link is busy, and acted on after

	// The runner's.
	dispatch dispatchState
	unsaved  bool // a save hook failed
}

// UserID returns the id that the authenticator gave.
func (s *Session) UserID() string { return s.user.id }

// Attr returns an attribute that the authenticator gave, or "".
func (s *Session) Attr(name string) string { return s.attrs[name] }

// Context ends when the session does, and not before: it survives reconnects.
// Handlers get the same one.
func (s *Session) Context() context.Context { return s.ctx }

// Addr returns the client's address on its newest connection.
func (s *Session) Addr() netip.Addr {
	s.user.mu.Lock()
	defer s.user.mu.Unlock()
	return s.addr
}

// Away reports whether the session has neither a connection nor a live lane.
func (s *Session) Away() bool {
	s.user.mu.Lock()
	defer s.user.mu.Unlock()
	return !s.present
}

// RTT returns the round trip of the newest heartbeat, or 0 before the first.
func (s *Session) RTT() time.Duration {
	s.user.mu.Lock()
	defer s.user.mu.Unlock()
	if s.far != nil {
		return s.far.quality.RTT
	}
	return s.link.Clock.RTT()
}

// Quality returns how the player's link is doing.
func (s *Session) Quality() wire.Quality {
	s.user.mu.Lock()
	defer s.user.mu.Unlock()
	if s.far != nil {
		return s.far.quality
	}
	return s.link.Quality(s.srv.now())
}

// Send pushes a notify to the player, by its class. It never blocks, and msg may be reused
// when it returns. One that the client does not support is left out and counted.
//
// It fails with wire.ErrNoSession once the session has ended, and with
// wire.ErrTooLarge, wire.ErrSealingRequired or wire.ErrTooManyKeys. If the
// player is too far behind it fails with wire.ErrQueueFull. For control and
// notice the queue is then given up and a resync follows, so an ignored error
// never becomes an unnoticed gap.
func (s *Session) Send(msg wire.Message) error {
	buf := bufpool.Get()
	defer buf.Release()
	var m frame.Message
	if err := s.srv.encode(&m, buf, msg, wire.Notify); err != nil {
		return err
	}
	typ := msg.WireType()
	if s.dry || versioned(typ) && s.srv.withholds(typ, s.version) {
		return nil
	}
	payload.Compress(&m, buf, typ.Compression, s.codec)
	if err := s.queue(&m); err != nil {
		return err
	}
	return nil
}

// Kick ends the session and gives up the user's seats. The client is told
// reason, or wire.ErrKicked if that is nil, and does not reconnect by itself.
// To keep the user out, refuse the next login in the authenticator.
func (s *Session) Kick(reason *wire.Error) {
	if reason == nil {
		reason = wire.ErrKicked
	}
	if s.far != nil {
		s.far.end.tell(fleet.KickRecord, &fleet.Kick{Session: s.id, Reason: reason})
	} else {
		s.end(reason)
	}
}

func (s *Session) queue(m *frame.Message) *wire.Error {
	s.user.mu.Lock()
	defer s.user.mu.Unlock()
	return s.queueLocked(m)
}

func (s *Session) queueLocked(m *frame.Message) *wire.Error {
	switch {
	case s.ended != nil:
		return wire.ErrNoSession
	case s.far != nil:
		return s.pushFar(m)
	case !m.Numbered():
		err := s.link.QueueLatest(m, s.srv.now())
		s.callCourier()
		return err
	case s.lost:
		return wire.ErrQueueFull
	}
	return s.queued(s.link.Queue(m))
}

// queued acts on the result of queueing.
func (s *Session) queued(err *wire.Error) *wire.Error {
	switch {
	case err == wire.ErrQueueFull:
		s.forceResync(wire.ErrTooSlow)
	case err == nil && s.conn != nil:
		s.conn.sock.Wake()
	}
	return err
}

// forceResync gives the queue up, since a message is missing from it.
func (s *Session) forceResync(reason *wire.Error) {
	s.lost = true
	s.link.Reset()
	if s.conn != nil {
		s.conn.close(nil, reason, false)
		s.detach()
	}
}
