package evenstep

import (
	"context"
	"errors"

	"github.com/evenstep/evenstep/internal/bufpool"
	"github.com/evenstep/evenstep/internal/compress"
	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/wire"
)

// Find returns the user's live session, wherever in a cluster it is, or fails
// with wire.ErrNoSession. On a room's loop, call it through [Room.Go].
//
// A session on another node comes as a stand-in, which has no [Data]. Unless the
// user has a seat here it does not learn of later changes, the session's end
// included, so find the user again rather than keep it.
func (srv *Server) Find(ctx context.Context, userID string) (*Session, error) {
	if s := srv.Session(userID); s != nil {
		return s, nil
	}
	n := srv.node
	if n == nil || userID == "" || len(userID) > maxUserID {
		return nil, wire.ErrNoSession
	}
	gateway, err := n.Ledger.Owner(ctx, userName(userID))
	switch {
	case err != nil:
		return nil, err
	case gateway == 0 || gateway == n.Self.ID:
		return nil, wire.ErrNoSession
	}
	var v fleet.Visitor
	e, err := n.trunk(ctx, gateway)
	if err == nil {
		v, err = fromJSON[fleet.Visitor](e.trunk.Call(ctx, "find", toJSON(userID)))
	}
	if fleet.Unreachable(err) { // which, unlike a slow node, has no sessions
		err = errors.Join(wire.ErrNoSession, err)
	}
	if err != nil {
		return nil, err
	}
	return e.standIn(&user{id: userID}, &v), nil
}

// SendTo is [Server.Find], then [Session.Send]. A user may have no session, so
// store what must not be missed.
func (srv *Server) SendTo(ctx context.Context, userID string, msg wire.Message) error {
	s, err := srv.Find(ctx, userID)
	if err != nil {
		return err
	}
	return s.Send(msg)
}

// remote is what a stand-in has beyond the fields that it shares with a session.
type remote struct {
	end     *trunkEnd
	sealing bool
	quality wire.Quality // guarded by user.mu
}

func (e *trunkEnd) standIn(u *user, v *fleet.Visitor) *Session {
	s := &Session{
		srv: e.node.srv, user: u, id: v.Session, attrs: v.Attrs, codec: compress.Codec(v.Codec), version: v.Version,
		ctx: e.ctx, addr: v.Addr, present: v.Present, fence: v.Fence, far: &remote{e, v.Sealing, v.Quality},
	}
	if !v.Live {
		s.ended = wire.ErrNoSession
	}
	return s
}

// pushFar cannot know whether the gateway's queue is full. If it is, the client
// gets a resync.
func (s *Session) pushFar(m *frame.Message) *wire.Error {
	switch {
	case s.far.end.ctx.Err() != nil:
		return wire.ErrNoSession
	case m.Sealed && !s.far.sealing:
		return wire.ErrSealingRequired
	}
	buf := bufpool.Get()
	defer buf.Release()
	buf.B = frame.AppendRecord(append(buf.B, s.id[:]...), m)
	s.far.end.trunk.Send(fleet.PushRecord, nil, buf.B)
	return nil
}
