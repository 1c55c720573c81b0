package evenstep

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/ingress"
	"github.com/evenstep/evenstep/internal/jsonhttp"
	"github.com/evenstep/evenstep/internal/metrics"
	"github.com/evenstep/evenstep/wire"
)

const (
	// httpPrefix is followed by a request's name. It is ours once any has opted in.
	httpPrefix = "/rpc/"
	// httpTimeout bounds a call from its arrival to its answer, as a client's default does.
	httpTimeout = 30 * time.Second
)

// An endpoint is a request that may be called over HTTP.
type endpoint struct {
	route   *route
	service *service // nil if players call it
}

// httpCalls is a server's state for JSON over HTTP.
type httpCalls struct {
	endpoints map[string]*endpoint // written while registering
	results   *metrics.Counters
	ctx       context.Context // of the handlers that no live session runs
	cancel    context.CancelFunc

	mu      sync.Mutex
	waiting map[string]int // calls under way, by user
}

func (srv *Server) addEndpoint(e *endpoint) {
	calls, typ := &srv.httpCalls, e.route.typ
	if calls.endpoints == nil {
		calls.endpoints, calls.waiting = make(map[string]*endpoint), make(map[string]int)
		calls.ctx, calls.cancel = context.WithCancel(srv.alive)
		calls.results = metrics.Extend(srv.metrics, func(m metrics.Maker) *metrics.Counters {
			return m.Counter("http_calls", "Calls as JSON over HTTP: ok, or the reason why not.", "type", "result")
		})
	}
	switch {
	case e.route.sealed:
		panic(fmt.Sprintf("evenstep: %s or its response is sealed, and HTTP would show it to whatever ends TLS; leave it to sessions", typ.Name))
	case calls.endpoints[typ.Name] != nil:
		panic(fmt.Sprintf("evenstep: %s%s already has a handler", httpPrefix, typ.Name))
	}
	calls.endpoints[typ.Name] = e
}

func (calls *httpCalls) owns(r *http.Request) bool {
	return calls.endpoints != nil && strings.HasPrefix(r.URL.Path, httpPrefix)
}

// cancelAfterStep gives the running handlers one step of a drain, which leaves
// time for the saves after them.
func (calls *httpCalls) cancelAfterStep(ctx context.Context) (release func()) {
	ctx, release = stepContext(ctx)
	if calls.cancel != nil {
		context.AfterFunc(ctx, calls.cancel)
	}
	return release
}

// An httpCall is one request on its way to its answer.
type httpCall struct {
	srv   *Server
	w     http.ResponseWriter
	r     *http.Request
	addr  netip.Addr
	route *route
	body  []byte // nil until it has all come

	passedOn bool // by another gateway, so it has no w or r
}

func (srv *Server) serveCall(w http.ResponseWriter, r *http.Request, own *webConn) {
	c := &httpCall{srv: srv, w: w, r: r, addr: srv.proxies().Client(ingress.Address(r.RemoteAddr), r.Header, srv.config.ForwardedHeader)}
	reply, refusal := c.serve(own)
	name, result := "unknown", "ok"
	if c.route != nil {
		name = c.route.typ.Name
	}
	// A writer without deadlines has its own server's, so those errors are ignored.
	deadlines := http.NewResponseController(w)
	if c.body == nil && r.ContentLength != 0 {
		// Otherwise net/http would wait for the rest before it answers.
		w.Header().Set("Connection", "close")
	}
	_ = deadlines.SetWriteDeadline(time.Now().Add(httpTimeout))
	switch {
	case refusal != nil:
		result = metrics.Label(refusal)
		jsonhttp.Refuse(w, refusal)
	case r.Method == http.MethodOptions:
		jsonhttp.Preflight(w)
		return
	default:
		jsonhttp.Answer(w, http.StatusOK, reply)
	}
	srv.httpCalls.results.WithLabelValues(name, result).Inc()
}

func (c *httpCall) serve(own *webConn) ([]byte, *wire.Error) {
	srv := c.srv
	_ = http.NewResponseController(c.w).SetReadDeadline(time.Now().Add(srv.config.LoginTimeout))
	if own != nil && srv.refusePlaintext(own.Conn) != nil {
		return nil, wire.ErrTLSRequired
	}
	if own != nil && own.ticket.Refusal != nil {
		return nil, c.turnAway(own.ticket.Refusal)
	}
	if own == nil || srv.proxies().Trusts(own.Client) { // the caller's address is not counted yet
		ticket := srv.admit(c.addr)
		defer ticket.Leave()
		if ticket == nil {
			return nil, wire.ErrServerFull
		} else if ticket.Refusal != nil {
			return nil, ticket.Refusal
		}
	}
	e := srv.httpCalls.endpoints[strings.TrimPrefix(c.r.URL.Path, httpPrefix)]
	if e != nil {
		c.route = e.route
	}
	if refusal := c.checkSite(e); refusal != nil {
		return nil, refusal
	}
	switch {
	case e == nil:
		return nil, wire.ErrUnknownMessage
	case c.r.Method == http.MethodOptions && e.service == nil:
		return nil, nil
	case c.r.Method != http.MethodPost:
		return nil, jsonhttp.ErrMethod
	case e.service != nil:
		return e.service.serve(c)
	}
	return c.servePlayer()
}

// turnAway closes the connection after the answer, so that each guess at a
// credential costs a connection, as a login does.
func (c *httpCall) turnAway(refusal *wire.Error) *wire.Error {
	c.w.Header().Set("Connection", "close")
	return refusal
}

// checkSite keeps other sites' pages from a service whatever Config.Origins
// says, because its verifier may trust a cookie.
func (c *httpCall) checkSite(e *endpoint) *wire.Error {
	if e != nil && e.service != nil {
		if new(http.CrossOriginProtection).Check(c.r) != nil {
			return jsonhttp.ErrOrigin
		}
		return nil
	}
	refusal := c.srv.refuseOrigin(c.r, c.addr)
	if refusal == nil {
		jsonhttp.AllowOrigin(c.w, c.r)
	}
	return refusal
}

// readBody has the time of a login, and gives up when a drain begins.
func (c *httpCall) readBody() *wire.Error {
	limit := c.route.maxBody
	if encoding := c.r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return jsonhttp.ErrMediaType
	}
	if c.r.ContentLength > int64(limit) {
		return wire.ErrTooLarge.With("limit", limit)
	}
	deadlines, interrupted := http.NewResponseController(c.w), make(chan struct{})
	stop := context.AfterFunc(c.srv.draining, func() {
		_ = deadlines.SetReadDeadline(time.Now())
		close(interrupted)
	})
	body, err := io.ReadAll(io.LimitReader(c.r.Body, int64(limit)+1))
	switch {
	case !stop():
		<-interrupted // the writer must not be used after the handler has returned
		return wire.ErrShutdown
	case errors.Is(err, os.ErrDeadlineExceeded):
		return jsonhttp.ErrSlowBody
	case err != nil:
		return wire.ErrBadBody.With("cause", "incomplete")
	case len(body) > limit:
		return wire.ErrTooLarge.With("limit", limit)
	}
	_ = deadlines.SetReadDeadline(time.Time{}) // or it would end the request's context
	c.body = body
	return nil
}

// decode applies the schema's rules too. An empty body is an empty request.
func (c *httpCall) decode(body []byte, caller string) (wire.Message, *wire.Error) {
	msg := c.route.newMessage()
	if len(body) == 0 {
		body = []byte("{}")
	}
	if err := wire.JSON().Decode(body, msg); err != nil {
		c.srv.log.Sample(slog.LevelWarn, "undecodable body", "type", c.route.typ.Name, "codec", "json", "caller", caller, "error", err)
		return nil, wire.ErrBadBody.With("cause", fmt.Sprintf("%.200s", err))
	}
	return msg, c.srv.enforce(msg, c.srv.config.Versions.current())
}

// handle runs game code, and encodes its response while that still has the turn.
func (c *httpCall) handle(ctx context.Context, caller string, handler func() (wire.Message, error)) (reply json.RawMessage, _ *wire.Error) {
	srv, rt, start := c.srv, c.route, c.srv.now()
	err := srv.guard("handler", func() error {
		rsp, err := handler()
		if err != nil {
			return err
		}
		if rsp == nil || rsp.WireType().ID != rt.response.ID {
			return errors.New("middleware returned no response, or that of another request")
		}
		if reply, err = wire.JSON().Encode(nil, rsp); err == nil && len(reply) > maxJSONGrowth*rt.maxBody {
			err = fmt.Errorf("the response has %d bytes; see Limits.MessageBytes", len(reply))
		}
		return err
	})
	rt.handling.Observe((srv.now() - start).Seconds())
	switch {
	case err == nil:
		return reply, nil
	case ctx.Err() != nil && errors.Is(err, ctx.Err()):
		return nil, wire.ErrOutcomeUnknown
	}
	return nil, srv.reasonFor(err, "type", rt.typ.Name, "caller", caller)
}

// maxJSONGrowth lets through the JSON of a response that a session could carry.
const maxJSONGrowth = 16
