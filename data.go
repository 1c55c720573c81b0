package evenstep

import (
	"context"
	"errors"
	"fmt"
)

// Data is a game's typed state in each session.
type Data[T any] struct{ index int }

type dataHooks struct {
	load  func(context.Context, *Session) (any, error)
	save  func(context.Context, *Session, any) error
	clone func(any) any
}

// DefineData gives every session a *T.
//
// load runs during the login, which its error refuses; nil, or a nil result,
// gives a zero T. save, if not nil, runs once after each load that succeeded,
// when the session's last handler has returned. A user's next load waits for
// it. Its error is logged and counted, so it should do its own retrying.
//
// Several definitions load in order and save in reverse.
func DefineData[T any](
	srv *Server,
	load func(context.Context, *Session) (*T, error),
	save func(context.Context, *Session, *T) error,
) Data[T] {
	srv.mustBeUnstarted("DefineData")
	srv.data = append(srv.data, dataHooks{
		load: func(ctx context.Context, s *Session) (_ any, err error) {
			var value *T
			if load != nil {
				value, err = load(ctx, s)
			}
			if value == nil {
				value = new(T)
			}
			return value, err
		},
		save: func(ctx context.Context, s *Session, value any) error {
			if save == nil {
				return nil
			}
			return save(ctx, s, value.(*T))
		},
		clone: cloneData[T],
	})
	return Data[T]{index: len(srv.data) - 1}
}

// Of returns the session's value. The session's own handlers and hooks may use
// it without a lock, since they run one at a time. Other code, such as a room's
// or a battle's, goes through [CallSession].
func (d Data[T]) Of(s *Session) *T {
	if s.far != nil {
		panic(fmt.Sprintf("evenstep: the session is on another node, and its %T with it; use Data only in the gateways' handlers, which rooms reach with CallSession and a routed module's handlers cannot", new(T)))
	}
	if s.dry && s.data[d.index] == nil {
		panic(fmt.Sprintf("evenstep: a dual run cannot copy %T; give it a method Clone() %[1]T", new(T)))
	}
	return s.data[d.index].(*T)
}

func (s *Session) load(ctx context.Context) error {
	for _, hooks := range s.srv.data {
		err := s.srv.guard("login", func() error {
			value, err := hooks.load(ctx, s)
			if err == nil {
				s.data = append(s.data, value)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) save(ctx context.Context) {
	if len(s.data) > 0 && !s.maySave(ctx) {
		s.unsaved = true
		return
	}
	var errs []error
	for i := len(s.data) - 1; i >= 0; i-- {
		errs = append(errs, s.srv.guard("save", func() error { return s.srv.data[i].save(ctx, s, s.data[i]) }))
	}
	if err := errors.Join(errs...); err != nil {
		s.unsaved = true
		s.srv.metrics.SaveFailures.Inc()
		s.srv.log.Error("saving a session failed", "user", s.user.id, "error", err)
	}
}
