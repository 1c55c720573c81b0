package evenstep

import (
	"context"
	"log/slog"
	"mime"
	"strings"
	"time"

	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/jsonhttp"
	"github.com/evenstep/evenstep/wire"
)

// maxCallsPerUser bounds the bodies that wait for one user's turn.
const maxCallsPerUser = 16

// AllowHTTP lets players call a request that already has a handler as
// POST /rpc/Name, with a JSON body and their token as a bearer token.
//
// If the player has a session, the call runs in its order and on its data.
// Otherwise the data is loaded, the handler runs and the data is saved, all
// before the answer; that Session cannot send or join, and OnLogin and OnEnd do
// not run. Limits and middleware apply either way. It panics for a sealed type.
func AllowHTTP[Req any, PReq wire.Pointer[Req]](srv *Server) {
	rt := gameRoute[Req, PReq](srv, wire.Request)
	if rt.session == nil {
		panic("evenstep: AllowHTTP needs Handle to be called for " + rt.typ.Name + " first; a room's request needs a seat, which HTTP lacks")
	}
	srv.addEndpoint(&endpoint{route: rt})
}

func (c *httpCall) servePlayer() ([]byte, *wire.Error) {
	if kind, _, _ := mime.ParseMediaType(c.r.Header.Get("Content-Type")); kind != "application/json" {
		return nil, jsonhttp.ErrMediaType
	}
	ctx, cancel := context.WithTimeout(c.r.Context(), httpTimeout)
	defer cancel()
	who, refusal := c.authenticate(ctx)
	if refusal != nil {
		return nil, c.turnAway(refusal)
	}
	calls := &c.srv.httpCalls
	defer calls.addWaiting(who.UserID, -1)
	if calls.addWaiting(who.UserID, 1) > maxCallsPerUser {
		return nil, c.limited(time.Second)
	}
	if refusal := c.readBody(); refusal != nil {
		return nil, refusal
	}
	c.route.count(1)
	return c.runAs(ctx, who)
}

func (c *httpCall) runAs(ctx context.Context, who Identity) ([]byte, *wire.Error) {
	u := c.srv.beginUserLogin(who.UserID)
	defer c.srv.endUserLogin(u)
	for {
		if reply, refusal, again := c.attempt(ctx, u, who); !again {
			return reply, refusal
		}
	}
}

func (calls *httpCalls) addWaiting(userID string, n int) int {
	calls.mu.Lock()
	defer calls.mu.Unlock()
	n += calls.waiting[userID]
	if calls.waiting[userID] = n; n == 0 {
		delete(calls.waiting, userID)
	}
	return n
}

func (c *httpCall) authenticate(ctx context.Context) (Identity, *wire.Error) {
	scheme, token, _ := strings.Cut(c.r.Header.Get("Authorization"), " ")
	// An empty token would make a new guest, whose credential nobody gets.
	if token = strings.TrimSpace(token); !strings.EqualFold(scheme, "Bearer") || token == "" || len(token) > frame.MaxBatch {
		return Identity{}, wire.ErrAuthFailed
	}
	ctx, cancel := context.WithTimeout(ctx, c.srv.config.LoginTimeout)
	defer cancel()
	who, err := c.srv.identify(ctx, Login{Token: token, Addr: c.addr, Version: c.srv.config.Versions.current()})
	if err != nil {
		c.srv.log.Sample(slog.LevelInfo, "HTTP call refused", "address", c.addr, "error", err)
		return who, c.srv.reasonFor(err, "in", "login", "address", c.addr)
	}
	return who, nil
}

// attempt asks to be called again if a session ended before the call could run.
func (c *httpCall) attempt(ctx context.Context, u *user, who Identity) (reply []byte, refusal *wire.Error, again bool) {
	select {
	case u.turn <- struct{}{}:
	case <-c.srv.draining.Done():
		return nil, wire.ErrShutdown, false
	case <-ctx.Done():
		return nil, wire.ErrTimeout, false
	}
	u.mu.Lock()
	s := u.session
	if s == nil {
		u.mu.Unlock()
		defer u.endTurn()
		if c.srv.node != nil {
			reply, refusal = c.visitFleet(ctx, u, who)
		} else {
			reply, refusal = c.visit(u, who)
		}
		return reply, refusal, false
	}
	u.endTurn()
	if c.srv.draining.Err() != nil {
		u.mu.Unlock()
		return nil, wire.ErrShutdown, false
	}
	queued := s.enqueue(func() (reply []byte, refusal *wire.Error) {
		msg, refusal := c.admit(u)
		if refusal != nil {
			return nil, refusal
		}
		return c.runIn(s, msg)
	})
	u.mu.Unlock()
	return queued.wait(ctx, s)
}

// admit applies the user's rates, then decodes. The caller is the user's
// runner, or has the turn of a user without a session.
func (c *httpCall) admit(u *user) (wire.Message, *wire.Error) {
	if refusal := c.pace(&u.pace, &c.srv.rate); refusal != nil {
		return nil, refusal
	}
	return c.decode(c.body, u.id)
}

func (c *httpCall) runIn(s *Session, msg wire.Message) ([]byte, *wire.Error) {
	s.dispatch.seat = 0
	return c.handle(s.ctx, s.user.id, func() (wire.Message, error) { return c.route.handler(s.ctx, s, msg) })
}

// visit runs the call in a session that nobody else sees. The caller has the
// user's turn, so a login loads only after this has saved.
func (c *httpCall) visit(u *user, who Identity) (reply []byte, refusal *wire.Error) {
	srv := c.srv
	msg, refusal := c.admit(u)
	if refusal != nil {
		return nil, refusal
	}
	s, err := srv.newSession(&conn{addr: c.addr}, u, who, false)
	if err != nil {
		return nil, srv.reasonFor(err)
	}
	s.version = srv.config.Versions.current()
	// The caller's hanging up must not stop a handler halfway.
	ctx, cancel := context.WithTimeout(srv.httpCalls.ctx, httpTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, s.cancel)()
	err = s.load(s.ctx)

	u.mu.Lock()
	refusal = s.ended // a load hook may kick
	s.ended = wire.ErrNoSession
	u.mu.Unlock()
	if err != nil {
		refusal = srv.reasonFor(err, "in", "login", "user", u.id)
	} else if refusal == nil {
		reply, refusal = c.runIn(s, msg)
	}
	if s.release(); s.unsaved && refusal == nil {
		return nil, wire.ErrOutcomeUnknown.With("cause", "save")
	}
	return reply, refusal
}
