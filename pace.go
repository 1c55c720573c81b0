package evenstep

import (
	"log/slog"
	"time"

	"github.com/evenstep/evenstep/internal/ratelimit"
	"github.com/evenstep/evenstep/wire"
)

var errRateAbuse = wire.ErrAbuse.With("limit", "rate")

// arrivalRate bounds a user's logins and resumes, each of which runs hooks and
// is news to every room that the user is in.
var arrivalRate = ratelimit.NewRule(wire.Rate{PerSecond: 2, Burst: 30})

// arrive charges a login or a resume. The caller holds mu.
func (u *user) arrive(srv *Server) *wire.Error {
	if u.arrivals.Allow(&arrivalRate, srv.now()) {
		return nil
	}
	srv.metrics.Limited.WithLabelValues("login").Inc()
	return wire.ErrRateLimited.With("retry_ms", 500)
}

// restedAt returns when forgetting the user would no longer refill a bucket.
// The caller holds mu, and the user has no session.
func (u *user) restedAt() time.Duration {
	at := u.arrivals.FullAt()
	for _, b := range [...]*buckets{&u.pace, &u.expressPace, &u.offerPace} {
		at = max(at, b.all.FullAt())
		for _, own := range b.byRoute {
			at = max(at, own.FullAt())
		}
	}
	return at
}

// buckets are the rate limits of one of a session's two runners. They are the
// user's, so that logging in again refills none.
type buckets struct {
	all     ratelimit.Bucket
	byRoute []ratelimit.Bucket // by route.bucket; made on first use
}

// offer is ratelimit's Offer, to the bucket for all messages and to that of
// rt, which may be nil.
func (b *buckets) offer(srv *Server, all *ratelimit.Rule, rt *route, sent, arrived time.Duration) (wait time.Duration, abuse bool) {
	wait, abuse = b.all.Offer(all, sent, arrived)
	if rt == nil || !rt.rate.Limited() {
		return wait, abuse
	}
	if b.byRoute == nil {
		b.byRoute = make([]ratelimit.Bucket, srv.buckets)
	}
	ownWait, ownAbuse := b.byRoute[rt.bucket].Offer(&rt.rate, sent, arrived)
	return max(wait, ownWait), abuse || ownAbuse
}

func (b *buckets) forgive(all *ratelimit.Rule, rt *route) {
	b.all.Forgive(all)
	if rt != nil && rt.rate.Limited() {
		b.byRoute[rt.bucket].Forgive(&rt.rate)
	}
}

func (b *buckets) take(all *ratelimit.Rule, rt *route, sent time.Duration) {
	b.all.Take(all, sent)
	if rt != nil && rt.rate.Limited() {
		b.byRoute[rt.bucket].Take(&rt.rate, sent)
	}
}

// awaitTurn applies the rate limits to a numbered message: a request over them
// is refused, and anything else waits here.
func (s *Session) awaitTurn(rt *route, id wire.ID, sent, arrived time.Duration) *wire.Error {
	if wait, abuse := s.user.pace.offer(s.srv, &s.srv.rate, rt, sent, arrived); wait > 0 {
		if s.noteLimit(rt, abuse); abuse {
			s.end(errRateAbuse)
			return errRateAbuse
		}
		if err := s.holdBack(id, max(arrived+wait-s.srv.now(), 0)); err != nil {
			return err
		}
	}
	s.user.pace.take(&s.srv.rate, rt, sent)
	return nil
}

func (s *Session) noteLimit(rt *route, abuse bool) {
	name, message := "unknown", "rate limit hit"
	if rt != nil {
		name = rt.typ.Name
	}
	if abuse {
		message = "session kicked for steady abuse"
	}
	s.srv.metrics.Limited.WithLabelValues(name).Inc()
	s.srv.log.SampleAside(slog.LevelWarn, message, "user", s.user.id, "type", name)
}

func (s *Session) holdBack(id wire.ID, wait time.Duration) *wire.Error {
	if id.Kind() == wire.Request {
		return wire.ErrRateLimited.With("retry_ms", wait.Milliseconds()+1)
	}
	if wait == 0 {
		return nil
	}
	timer := time.NewTimer(wait)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-s.srv.draining.Done(): // it was acknowledged, so it runs while it still can
	case <-s.ctx.Done():
		return wire.ErrNoSession
	}
	return nil
}
