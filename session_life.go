package evenstep

import (
	"context"
	"time"

	"github.com/evenstep/evenstep/internal/metrics"
	"github.com/evenstep/evenstep/wire"
)

// A session is connected or away, any number of times, then ended, then saved.
// Unless a method here takes user.mu, its caller holds it.

// attach makes c the session's connection, with answer as its first frame.
func (s *Session) attach(c *conn, answer []byte) {
	s.conn, s.addr, s.present = c, c.addr, true
	c.endOpening()
	s.link.Connect(s.srv.now())
	s.wakeIn(s.srv.limits.Interval)
	c.sock.Send(answer)
	s.porter.Connect()
	s.callCourier()
	s.user.announceAll()
}

// detach starts the wait for a resume.
func (s *Session) detach() {
	window := s.srv.config.ResumeWindow
	if !s.confirmed {
		// Most likely the client left during the login and has no secret.
		window = min(window, s.srv.config.LoginTimeout)
	}
	now := s.srv.now()
	s.conn, s.expires = nil, now+window
	s.link.Disconnect()
	s.srv.metrics.Away.Inc()
	s.callCourier()
	s.checkAway(now)
}

// checkAway tells the rooms whether the lane of a session without a connection
// is alive, if that has changed, and sets the timer.
func (s *Session) checkAway(now time.Duration) {
	next, aliveUntil := s.expires, s.link.LaneAliveUntil()
	present := now < aliveUntil
	if present {
		next = min(next, aliveUntil)
	}
	s.wakeIn(next - now)
	if present != s.present && !s.loggedOut { // after a logout they see a leave instead
		s.present = present
		s.user.announceAll()
	}
}

func (s *Session) endIfAbusive() {
	if s.abusive {
		s.endLocked(errRateAbuse)
	}
}

func (s *Session) wakeIn(d time.Duration) {
	if s.timer == nil {
		s.timer = time.AfterFunc(d, s.checkTimes)
	} else {
		s.timer.Reset(d)
	}
}

func (s *Session) checkTimes() {
	s.user.mu.Lock()
	defer s.user.mu.Unlock()
	now := s.srv.now()
	switch {
	case s.ended != nil:
	case s.conn == nil && now >= s.expires:
		s.endLocked(wire.ErrExpired)
	case s.conn == nil:
		s.checkAway(now)
	default:
		wait, alive := s.link.Tick(now)
		if !alive {
			s.conn.close(nil, wire.ErrTimeout, false)
			s.detach()
			return
		}
		s.sampleLink()
		s.link.Shrink()
		s.wakeIn(wait)
		s.wakeWriter()
	}
}

func (s *Session) wakeWriter() {
	if s.conn != nil && s.link.HasOutput() {
		s.conn.sock.Wake()
	}
}

// stopIntake makes the session ignore further messages. The channel closes
// when those that have arrived have run.
func (s *Session) stopIntake() <-chan struct{} {
	s.user.mu.Lock()
	defer s.user.mu.Unlock()
	if s.ended != nil {
		return s.saved
	}
	s.quiet = make(chan struct{})
	s.porter.Stop(wire.ErrShutdown)
	s.startRunner()
	return s.quiet
}

func (s *Session) end(reason *wire.Error) {
	s.user.mu.Lock()
	defer s.user.mu.Unlock()
	s.endLocked(reason)
}

// endLocked stops the session at once. The runner saves it when the handler
// that is running, if any, has returned.
func (s *Session) endLocked(reason *wire.Error) {
	if s.ended != nil {
		return
	}
	if s.loggedOut {
		reason = wire.ErrLoggedOut
	}
	s.ended = reason
	s.over.Store(true)
	s.cancel()
	s.porter.Stop(reason)
	if s.user.session != s {
		return // kicked by its own load hook: begin will refuse it
	}
	s.timer.Stop()
	s.srv.metrics.Sessions.Dec()
	metrics.Count(s.srv.metrics.Ended, reason)
	if s.conn == nil {
		s.srv.metrics.Away.Dec()
	} else {
		// After a shutdown the client should come back, to the next process.
		s.conn.close(s.link.AppendRest(nil), reason, !comesBack(reason))
		s.conn = nil
	}
	s.present = false
	s.link.Renew(nil)
	s.inbox.discard()
	s.stopExpress()
	if reason == wire.ErrReplaced || reason == wire.ErrExpired {
		s.user.announceAll()
	} else {
		s.user.giveUpSeats(reason)
		if now := s.srv.now(); reason != wire.ErrLoggedOut && !comesBack(reason) {
			s.srv.kicks.add(kick{s.id, s.secret, reason, now + s.srv.config.ResumeWindow}, now)
		}
	}
	s.startRunner()
}

// finish is the runner's last act. It holds no lock.
func (s *Session) finish(reason *wire.Error) {
	if onEnd := s.srv.config.OnEnd; onEnd != nil && s.welcomed {
		_ = s.srv.guard("hook", func() error { onEnd(s, reason); return nil })
	}
	s.release()
}

// shortestStay is how long a session counts against its address at least.
const shortestStay = 10 * time.Second

// release saves what was loaded and forgets the session. It holds no lock.
func (s *Session) release() {
	srv, u := s.srv, s.user
	s.cancel()
	ctx, cancel := context.WithTimeout(srv.alive, srv.config.SaveTimeout)
	defer cancel()
	s.save(ctx)

	srv.mu.Lock()
	delete(srv.sessions, s.id)
	srv.mu.Unlock()
	u.mu.Lock()
	if u.session == s {
		u.session = nil
	} else if s.ended == nil {
		s.ended = wire.ErrNoSession // it never began
	}
	u.mu.Unlock()
	if wait := s.began + shortestStay - srv.now(); wait > 0 {
		time.AfterFunc(wait, s.ticket.Leave)
	} else {
		s.ticket.Leave()
	}
	srv.forgetIfUnused(u)
	close(s.saved)
	srv.work.Done()
}
