package evenstep

import (
	"context"
	"log/slog"
	"maps"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/ratelimit"
	"github.com/evenstep/evenstep/wire"
)

// ServiceConfig says who may make a call that is no player's.
type ServiceConfig struct {
	// Verify is required. It runs before anything is decoded, concurrently, and
	// refuses as an [Authenticator] does: with wire.ErrAuthFailed.
	Verify func(ctx context.Context, call ServiceCall) (Caller, error)
	// Rate is how often each Caller may call, beside the request's own rate.
	// The default is Limits.Rate.
	Rate wire.Rate
}

// A ServiceCall is an HTTP request as it arrived.
type ServiceCall struct {
	// Request has the URL, the headers and the TLS state. Its body has been read.
	Request *http.Request
	// Body is the exact bytes, for checking a signature.
	Body []byte
	// Addr is the caller's, also behind Config.TrustedProxies.
	Addr netip.Addr
}

// A Caller is who a [ServiceCall] turned out to be from.
type Caller struct {
	// Name is for the handler, the log and the rate limit.
	Name string
	// JSON, if not nil, is decoded in place of the body: for a provider that
	// posts a form, or wraps its message in a signed token.
	JSON []byte
}

// HandleService registers a request that a back office or a payment provider
// calls as POST /rpc/Name. No session reaches the handler.
//
// Handlers run concurrently and without middleware. Their context ends after 30
// seconds or late in a drain, and not when the caller hangs up. Errors are as
// for [Handle]. It panics for a sealed type.
func HandleService[Req, Rsp any, PReq wire.Pointer[Req], PRsp wire.Pointer[Rsp]](
	srv *Server, config ServiceConfig, handler func(context.Context, Caller, PReq) (PRsp, error),
) {
	_, forSessions := srv.routes[PReq(new(Req)).WireType().ID]
	rt := gameRoute[Req, PReq](srv, wire.Request)
	if !forSessions {
		delete(srv.routes, rt.typ.ID) // so that a session is told that there is no such message
	}
	if config.Verify == nil {
		panic("evenstep: the service " + rt.typ.Name + " needs ServiceConfig.Verify, or anyone could call it")
	}
	answerWith[Req, Rsp, PReq, PRsp](rt)
	sv := &service{
		verify: config.Verify, rate: srv.rate, callers: make(map[string]*buckets),
		handler: func(ctx context.Context, caller Caller, msg wire.Message) (wire.Message, error) {
			return orEmpty(handler(ctx, caller, msg.(PReq)))
		},
	}
	if config.Rate.PerSecond > 0 {
		sv.rate = ratelimit.NewRule(config.Rate)
	}
	srv.addEndpoint(&endpoint{route: rt, service: sv})
}

type service struct {
	verify  func(context.Context, ServiceCall) (Caller, error)
	handler func(context.Context, Caller, wire.Message) (wire.Message, error)
	rate    ratelimit.Rule

	mu      sync.Mutex
	callers map[string]*buckets
	sweepAt int // how many callers make it worth forgetting the rested ones
}

func (sv *service) serve(c *httpCall) ([]byte, *wire.Error) {
	srv := c.srv
	if refusal := c.readBody(); refusal != nil {
		return nil, refusal
	}
	srv.mu.Lock()
	began := srv.beginWork()
	srv.mu.Unlock()
	if !began {
		return nil, wire.ErrShutdown
	}
	defer srv.work.Done()
	ctx, cancel := context.WithTimeout(srv.httpCalls.ctx, httpTimeout)
	defer cancel()

	var caller Caller
	err := srv.checkCredential(&srv.failures.services, c.addr, func() (err error) {
		caller, err = sv.verify(ctx, ServiceCall{Request: c.r, Body: c.body, Addr: c.addr})
		return err
	})
	if err != nil {
		srv.log.Sample(slog.LevelInfo, "HTTP call refused", "address", c.addr, "error", err)
		return nil, c.turnAway(srv.reasonFor(err, "in", "verifier", "address", c.addr))
	}
	c.route.count(1)
	// Only now, so that forged calls cannot use up a real caller's rate.
	if refusal := sv.pace(c, caller.Name); refusal != nil {
		return nil, refusal
	}
	body := c.body
	if caller.JSON != nil {
		body = caller.JSON
	}
	msg, refusal := c.decode(body, caller.Name)
	if refusal != nil {
		return nil, refusal
	}
	return c.handle(ctx, caller.Name, func() (wire.Message, error) { return sv.handler(ctx, caller, msg) })
}

func (sv *service) pace(c *httpCall, name string) *wire.Error {
	sv.mu.Lock()
	defer sv.mu.Unlock()
	if len(sv.callers) > sv.sweepAt {
		now := c.srv.now()
		maps.DeleteFunc(sv.callers, func(_ string, b *buckets) bool {
			return b.all.FullAt() <= now && (b.byRoute == nil || b.byRoute[c.route.bucket].FullAt() <= now)
		})
		sv.sweepAt = 2*len(sv.callers) + 64
	}
	if sv.callers[name] == nil {
		sv.callers[name] = new(buckets)
	}
	return c.pace(sv.callers[name], &sv.rate)
}

// pace takes a token or refuses. A refusal never counts as abuse, or a script
// could get the player's live session kicked.
func (c *httpCall) pace(b *buckets, all *ratelimit.Rule) *wire.Error {
	now := c.srv.now()
	if wait, _ := b.offer(c.srv, all, c.route, now, now); wait > 0 {
		b.forgive(all, c.route)
		return c.limited(wait)
	}
	b.take(all, c.route, now)
	return nil
}

func (c *httpCall) limited(wait time.Duration) *wire.Error {
	c.srv.metrics.Limited.WithLabelValues(c.route.typ.Name).Inc()
	return wire.ErrRateLimited.With("retry_ms", wait.Milliseconds()+1)
}
