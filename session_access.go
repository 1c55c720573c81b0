package evenstep

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// callSessionTimeout also frees two sessions that wait for each other.
const callSessionTimeout = 30 * time.Second

// A sessionCall runs on the session's runner.
type sessionCall func(s *Session, body []byte) ([]byte, error)

// HandleServerCall registers the handler of a request that the game itself sends
// to sessions, with [CallSession]. It runs in turn with the session's other
// handlers, so it may use [Data], and its errors are treated as those of
// [Handle]. No client can reach it, and middleware does not wrap it.
func HandleServerCall[Req, Rsp any, PReq wire.Pointer[Req], PRsp wire.Pointer[Rsp]](
	srv *Server, handler func(context.Context, *Session, PReq) (PRsp, error),
) {
	srv.mustBeUnstarted("HandleServerCall")
	mustPair[Req, Rsp, PReq, PRsp]()
	typ := PReq(new(Req)).WireType()
	if srv.ownCalls[typ.ID] != nil {
		panic(fmt.Sprintf("evenstep: %s already has a server handler in sessions", typ.Name))
	}
	if srv.ownCalls == nil {
		srv.ownCalls = make(map[wire.ID]sessionCall)
	}
	srv.ownCalls[typ.ID] = func(s *Session, body []byte) ([]byte, error) {
		return answerByBody(body, func(req PReq) (PRsp, error) { return handler(s.ctx, s, req) })
	}
}

// CallSession sends a request to the [HandleServerCall] handler of a user's
// session, wherever in a cluster that is, and waits up to 30 s for the response.
// On a room's loop, call it through [Room.Go]. A session's own handlers and hooks
// must not call it for their user, as they would wait for themselves. That goes for
// the handlers of a routed module too.
//
// It waits for a login or a save that is under way, and fails with
// wire.ErrNoSession if the user then has no session. That error, wire.ErrTimeout
// and wire.ErrUnavailable mean that the handler has not run, so a handler's own
// such error comes as wire.ErrOutcomeUnknown: it may have run, or still may.
func CallSession[Rsp wire.Message](ctx context.Context, srv *Server, userID string, req wire.Call[Rsp]) (Rsp, error) {
	ctx, cancel := context.WithTimeout(ctx, callSessionTimeout)
	defer cancel()
	return askByBody(ctx, srv, req, func(args *syspb.Args) ([]byte, error) {
		call := &fleet.SessionCall{User: userID, Args: args}
		body, err := srv.callSessionHere(ctx, call)
		if errors.Is(err, wire.ErrNoSession) && srv.node != nil {
			return srv.node.callSession(ctx, call)
		}
		return body, err
	})
}

// callSessionHere reaches a session of this process.
func (srv *Server) callSessionHere(ctx context.Context, call *fleet.SessionCall) ([]byte, error) {
	id := wire.ID(call.Args.GetId())
	handler := srv.ownCalls[id]
	if handler == nil {
		return nil, wire.ErrUnknownMessage.With("id", id)
	}
	for u := srv.user(call.User); u != nil; u = srv.user(call.User) {
		if u.takeTurn(ctx) != nil {
			return nil, wire.ErrTimeout
		}
		u.mu.Lock()
		u.endTurn()
		s := u.session
		if s == nil {
			u.mu.Unlock()
			break
		}
		queued := s.enqueue(func() (body []byte, _ *wire.Error) {
			err := srv.guard("handler", func() (err error) {
				body, err = handler(s, call.Args.Body)
				return err
			})
			if err == nil {
				return body, nil
			}
			reason := srv.reasonFor(err, "id", id, "user", call.User)
			if reason.Is(wire.ErrNoSession) || reason.Is(wire.ErrTimeout) || reason.Is(wire.ErrUnavailable) {
				return nil, wire.ErrOutcomeUnknown.With("cause", reason.Key)
			}
			return nil, reason
		})
		u.mu.Unlock()
		switch body, refusal, again := queued.wait(ctx, s); {
		case refusal == nil:
			return body, nil
		case !again:
			return nil, refusal
		}
	}
	return nil, wire.ErrNoSession
}

func (n *node) callSession(ctx context.Context, call *fleet.SessionCall) ([]byte, error) {
	if call.User == "" || len(call.User) > maxUserID {
		return nil, wire.ErrNoSession
	}
	gateway, err := n.Ledger.Owner(ctx, userName(call.User))
	switch {
	case err != nil:
		return nil, err
	case gateway == 0 || gateway == n.Self.ID:
		return nil, wire.ErrNoSession
	}
	body, err := ask[[]byte](ctx, n, gateway, "session", call)
	if err != nil && ctx.Err() != nil {
		return nil, wire.ErrOutcomeUnknown
	}
	return body, err
}

func (n *node) callSessionHere(ctx context.Context, _ *trunkEnd, call *fleet.SessionCall) ([]byte, error) {
	return n.srv.callSessionHere(ctx, call)
}
