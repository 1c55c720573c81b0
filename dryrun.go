package evenstep

import (
	"context"
	"errors"

	"github.com/evenstep/evenstep/wire"
)

type dryRunKey struct{}

// IsDryRun reports whether ctx is that of the candidate in a [DualRun], which
// must change nothing: roll its transaction back, and charge no card.
func IsDryRun(ctx context.Context) bool { return ctx.Value(dryRunKey{}) != nil }

var errDryRun = errors.New("evenstep: the candidate of a dual run cannot reach a room")

// standIn returns a session that reads like s and is connected to nothing. It
// counts as ended, so it cannot be kicked or seated.
func (s *Session) standIn() *Session {
	in := &Session{
		srv: s.srv, user: &user{id: s.user.id}, attrs: s.attrs, version: s.version,
		addr: s.Addr(), present: !s.Away(), ended: wire.ErrNoSession, dry: true,
	}
	in.link.Limits = &s.srv.limits
	for i, value := range s.data {
		in.data = append(in.data, s.srv.data[i].clone(value))
	}
	return in
}

// cloneData returns a copy of a *T, or nil if there is no safe way to make one.
func cloneData[T any](value any) any {
	if cloner, ok := value.(interface{ Clone() *T }); ok {
		return cloner.Clone()
	}
	return nil
}
