package evenstep

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"fmt"
	"log/slog"
	"unicode/utf8"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/mailbox"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// Bounds on an Identity, in bytes.
const (
	maxUserID     = 256
	maxCredential = 4 << 10
)

// beginLogin leaves the reader free, so that it notices a client that gives up
// and its stack stays small.
func (c *conn) beginLogin(m *frame.Message) *wire.Error {
	if !link.OpenSystem(m, c.terms.keys) {
		return wire.ErrBadSeal
	}
	req := new(syspb.LoginReq)
	if req.UnmarshalVT(m.Body) != nil || len(req.Instance) != len(sessionID{}) {
		return wire.ErrBadBody
	}
	if o := c.opening.Load(); o != nil {
		c.srv.pool.Go(mailbox.Func(func() {
			err := c.login(o.ctx, req)
			if err == nil || o.ctx.Err() != nil {
				return // the connection already has its reason
			}
			reason := c.srv.reasonFor(err, "in", "login", "address", c.addr)
			c.srv.log.Sample(slog.LevelInfo, "login refused", "address", c.addr, "error", err)
			c.close(nil, reason, reason.Code.Type() != wire.System && reason.Code != wire.ErrRateLimited.Code)
		}))
	}
	return nil
}

func (c *conn) login(ctx context.Context, req *syspb.LoginReq) error {
	srv := c.srv
	if refusal := srv.admitVersion(req.SchemaVersion); refusal != nil {
		return refusal
	}
	who, err := srv.identify(ctx, Login{Token: req.Token, Addr: c.addr, Version: req.SchemaVersion})
	if err != nil {
		return err
	}

	u := srv.beginUserLogin(who.UserID)
	defer srv.endUserLogin(u)
	u.mu.Lock()
	refusal := u.arrive(srv)
	u.mu.Unlock()
	if refusal != nil {
		return refusal
	}
	if err := u.takeTurn(ctx); err != nil {
		return err
	}
	defer u.endTurn()
	eviction := &fleet.Eviction{User: u.id, Instance: sessionID(req.Instance), Again: req.Again}
	if srv.leaving.Err() != nil {
		return wire.ErrShutdown
	} else if err := srv.admitLogin(ctx, u, eviction); err != nil {
		return err
	}
	replaced, err := u.replaceSession(ctx, eviction)
	if err != nil {
		return err
	}
	s, err := srv.newSession(c, u, who, replaced)
	if err != nil {
		return err
	}
	s.instance, s.version = sessionID(req.Instance), req.SchemaVersion
	if err = s.load(ctx); err == nil {
		err = s.begin(c, who.Credential, req.Again)
	}
	if err != nil {
		// Still in this login's turn, so the next one loads after the save.
		s.release()
	}
	return err
}

func (srv *Server) identify(ctx context.Context, login Login) (who Identity, err error) {
	err = srv.checkCredential(&srv.failures.players, login.Addr, func() (err error) {
		who, err = srv.config.Auth.Authenticate(ctx, login)
		return err
	})
	if err != nil {
		return who, err
	}
	if who.UserID == "" || len(who.UserID) > maxUserID || len(who.Credential) > maxCredential || !utf8.ValidString(who.UserID+who.Credential) {
		return who, fmt.Errorf("the authenticator must return UTF-8: a UserID of 1 to %d bytes and a Credential of at most %d", maxUserID, maxCredential)
	}
	if srv.screen != nil {
		err = srv.screen(ctx, who.UserID)
	}
	return who, err
}

// replaceSession ends the user's session, if there is one, and waits until it
// is saved.
func (u *user) replaceSession(ctx context.Context, req *fleet.Eviction) (replaced bool, _ error) {
	u.mu.Lock()
	old := u.session
	switch {
	case ctx.Err() != nil, old == nil:
		u.mu.Unlock()
		return false, ctx.Err()
	case req.Again && old.ended == nil && !old.loggedOut && old.instance != req.Instance:
		// This client was replaced while it was away. It must not take the
		// session back from the device that the player is now using.
		u.mu.Unlock()
		return false, wire.ErrReplaced
	}
	if !old.loggedOut { // that one ends by itself, once its last messages have run
		old.endLocked(wire.ErrReplaced)
	}
	u.mu.Unlock()
	select {
	case <-old.saved:
		return true, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

func (srv *Server) newSession(c *conn, u *user, who Identity, replaced bool) (*Session, error) {
	s := &Session{srv: srv, user: u, attrs: who.Attrs, addr: c.addr, saved: make(chan struct{})}
	s.link.Limits, s.noTransfers = &srv.limits, c.terms.noTransfers
	s.codec, s.link.Keys = c.terms.codec, c.terms.keys
	_, _ = rand.Read(s.id[:]) // never fails
	_, _ = rand.Read(s.secret[:])
	if srv.node != nil {
		u.mu.Lock()
		s.tenure, s.fence = u.tenure, u.fence
		u.mu.Unlock()
		if s.tenure == nil {
			return nil, errNoLedger
		}
	}
	srv.mu.Lock()
	defer srv.mu.Unlock()
	if len(srv.sessions) >= srv.config.Limits.Sessions && !replaced {
		return nil, wire.ErrServerFull.With("limit", "sessions")
	}
	s.began, s.ticket = srv.now(), srv.sessionGate.Enter(srv.subscriber(c.addr))
	switch {
	case (s.ticket == nil || s.ticket.Refusal != nil) && !replaced:
		s.ticket.Leave()
		return nil, wire.ErrServerFull.With("limit", "sessions_per_address")
	case !srv.beginWork():
		s.ticket.Leave()
		return nil, wire.ErrShutdown
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	srv.sessions[s.id] = s
	return s, nil
}

// begin makes a loaded session the user's and answers the login.
func (s *Session) begin(c *conn, credential string, again bool) error {
	u := s.user
	u.mu.Lock()
	defer u.mu.Unlock()
	switch {
	case s.ended != nil:
		return s.ended
	case s.srv.draining.Err() != nil:
		return wire.ErrShutdown
	case s.tenure != u.tenure:
		return errNoLedger
	case !c.claim(s):
		return wire.ErrDisconnected
	}
	u.session = s
	u.stream = stream{s.srv.lastStream.Add(1), s.codec, s.link.Keys != nil, s.version, nil}
	s.srv.metrics.Logins.Inc()
	s.srv.metrics.Sessions.Inc()
	s.attach(c, link.AppendSealed(nil, &syspb.LoginRsp{
		SessionId: s.id[:], Secret: s.secret[:], UserId: u.id, Credential: credential, Seats: u.seatList(),
		SchemaVersion: s.srv.config.Versions.current(),
	}, s.link.Keys))
	if s.lost { // a load hook overflowed the queue
		c.close(nil, wire.ErrTooSlow, false)
		s.detach()
	}
	s.due = dueHooks{login: true, resync: again}
	s.startRunner()
	return nil
}

// claim binds c to s unless c is closing. It stores and then looks, while drop
// closes and then looks, so one of the two always sees the other.
func (c *conn) claim(s *Session) bool {
	c.session.Store(s)
	return !c.sock.Closing()
}

func (c *conn) resume(body []byte) *wire.Error {
	var req syspb.ResumeReq
	if req.UnmarshalVT(body) != nil || len(req.SessionId) != len(sessionID{}) {
		return wire.ErrBadBody
	}
	s := c.srv.sessionByID(sessionID(req.SessionId))
	result := "refused"
	if s != nil && hmac.Equal(req.Proof, link.ResumeProof(s.secret[:], &req)) {
		result = s.resume(c, &req)
	}
	c.srv.metrics.Resumes.WithLabelValues(result).Inc()
	if result != "refused" {
		return nil
	}
	if reason := c.srv.kicks.reason(&req, c.srv.now()); reason != nil {
		c.close(nil, reason, true)
	} else {
		c.sock.Send(frame.Append(nil, &frame.Frame{Message: *link.Refusal(resumeID, 0, wire.ErrNoSession)}))
	}
	return nil
}

// resume moves the session to c, and returns the result for the metrics.
func (s *Session) resume(c *conn, req *syspb.ResumeReq) string {
	u := s.user
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.liveSession() != s || s.loggedOut || req.Attempt <= s.attempt {
		return "refused"
	}
	if refusal := u.arrive(s.srv); refusal != nil {
		c.close(nil, refusal, false)
	}
	if !c.claim(s) {
		return "refused"
	}
	s.attempt, s.confirmed = req.Attempt, true
	s.noteStall(s.srv.now())
	if s.conn != nil {
		s.conn.close(nil, wire.ErrSuperseded, false)
	} else {
		s.srv.metrics.Away.Dec()
	}
	if !s.lost && req.Epoch == s.epoch && s.link.Resume(req.Received) {
		s.attach(c, link.AppendSystem(nil, &syspb.ResumeRsp{Epoch: s.epoch, Received: s.link.Received()}))
		return "resumed"
	}
	s.epoch++
	s.lost = false
	s.link.Reset()
	s.porter.Resync()
	s.inbox.discard()
	u.stream.number = s.srv.lastStream.Add(1)
	s.attach(c, link.AppendSystem(nil, &syspb.ResumeRsp{Epoch: s.epoch, Seats: u.seatList()}))
	s.due.resync = true
	s.startRunner()
	return "resync"
}
