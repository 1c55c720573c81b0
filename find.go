package evenstep

import (
	"context"

	"github.com/evenstep/evenstep/wire"
)

// Find returns the user's live session, wherever in a cluster it is, or fails
// with wire.ErrNoSession. On a room's loop, call it through [Room.Go].
func (srv *Server) Find(_ context.Context, userID string) (*Session, error) {
	if s := srv.Session(userID); s != nil {
		return s, nil
	}
	return nil, wire.ErrNoSession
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
