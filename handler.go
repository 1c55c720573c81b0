package evenstep

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/evenstep/evenstep/internal/bufpool"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/metrics"
	"github.com/evenstep/evenstep/internal/payload"
	"github.com/evenstep/evenstep/internal/ratelimit"
	"github.com/evenstep/evenstep/wire"
)

// Handle registers the handler of a request.
//
// One session's handlers run one at a time, in the order of their messages,
// and may block. The request belongs to the handler. A *wire.Error goes to the
// client as it is, also when wrapped; any other error, or a panic, is logged
// and goes as wire.ErrInternal. A nil response is sent as an empty one.
func Handle[Req, Rsp any, PReq wire.Pointer[Req], PRsp wire.Pointer[Rsp]](
	srv *Server, handler func(context.Context, *Session, PReq) (PRsp, error),
) {
	handleRequest(gameRoute[Req, PReq](srv, wire.Request), handler)
}

// HandleNotify registers the handler of a notify, under the rules of [Handle].
// An error is reported to the client.
//
// A session's realtime and soft messages run one at a time too, but beside its
// other messages: a handler of theirs needs a lock for what it shares with those.
func HandleNotify[Msg any, PMsg wire.Pointer[Msg]](srv *Server, handler func(context.Context, *Session, PMsg) error) {
	gameRoute[Msg, PMsg](srv, wire.Notify).setSessionHandler(
		func(ctx context.Context, s *Session, msg wire.Message) (wire.Message, error) {
			return nil, handler(ctx, s, msg.(PMsg))
		})
}

// A Handler is any handler, as middleware sees it. A notify has a nil response.
type Handler func(ctx context.Context, s *Session, msg wire.Message) (wire.Message, error)

// Middleware wraps every handler, those of rooms and the requests that list,
// create, join and leave them included. It runs in the session's order and
// never on a room's loop, so it may block. It must not use next after it has
// returned.
type Middleware func(next Handler) Handler

// Use adds middleware. The first added is the outermost.
func (srv *Server) Use(middleware ...Middleware) {
	srv.mustBeUnstarted("Use")
	srv.middleware = append(srv.middleware, middleware...)
}

// A route is all that is known of one id that clients may send.
type route struct {
	typ         *wire.Type
	codec       wire.Codec
	newMessage  func() wire.Message
	response    *wire.Type // of a request
	newResponse func() wire.Message
	express     bool // realtime or soft
	sealed      bool // it or its response
	hasTerms    bool // rules, or a last day
	maxBody     int
	rate        ratelimit.Rule
	bucket      int // index in a session's buckets, if rate is limited
	received    metrics.Counter
	handling    metrics.Observer

	upload  uploadHandler // of a bulk type, which has none of the others
	session Handler
	rooms   map[*kind]roomHandler
	handler Handler // both of the above, inside the middleware
}

func gameRoute[Msg any, PMsg wire.Pointer[Msg]](srv *Server, want wire.Kind) *route {
	if err := checkType(PMsg(new(Msg)), want); err != nil {
		panic(err)
	}
	return routeFor[Msg, PMsg](srv)
}

func routeFor[Msg any, PMsg wire.Pointer[Msg]](srv *Server) *route {
	srv.mustBeUnstarted("a function that registers a handler")
	sample := PMsg(new(Msg))
	typ := sample.WireType()
	if typ.Direction == wire.ToClient {
		panic(fmt.Sprintf("evenstep: %s goes only to clients, so it can have no handler; change its direction", typ.Name))
	}
	if rt := srv.routes[typ.ID]; rt != nil {
		if other := rt.newMessage(); reflect.TypeOf(other) != reflect.TypeOf(sample) {
			panic(fmt.Sprintf("evenstep: %T and %T share the id %v; give each its own", other, sample, typ.ID))
		}
		return rt
	}
	rt := &route{
		typ: typ, codec: wire.CodecOf(sample), rate: ratelimit.NewRule(typ.Rate), bucket: srv.buckets,
		newMessage: func() wire.Message { return PMsg(new(Msg)) },
		received:   srv.metrics.Received.WithLabelValues(typ.Name),
		handling:   srv.metrics.Handling.WithLabelValues(typ.Name),
		rooms:      make(map[*kind]roomHandler),
		express:    typ.Class == wire.Realtime || typ.Class == wire.Soft,
		sealed:     typ.Sealed,
		hasTerms:   hasTerms(sample),
		maxBody:    payload.Limit(typ.Class, srv.limits.MaxMessage),
	}
	if rt.rate.Limited() {
		srv.buckets++
	}
	srv.routes[typ.ID] = rt
	return rt
}

// count does nothing on a nil route.
func (rt *route) count(received int) {
	if rt != nil {
		rt.received.Add(float64(received))
	}
}

func (rt *route) setSessionHandler(h Handler) {
	if rt.session != nil {
		panic(fmt.Sprintf("evenstep: %s already has a handler", rt.typ.Name))
	}
	rt.session = h
}

func (rt *route) wrap(middleware []Middleware) {
	rt.handler = within(middleware, func(ctx context.Context, s *Session, msg wire.Message) (wire.Message, error) {
		switch seat := s.dispatchOf(rt).seat; {
		case s.belongsElsewhere(seat, rt.typ.ID):
			return s.forwardDecoded(ctx, rt, seat, msg)
		case seat != 0:
			return s.sendToRoom(rt, msg)
		case rt.session == nil:
			return nil, wire.ErrNoSeat
		}
		return rt.session(ctx, s, msg)
	})
}

// within returns h inside the middleware, the first outermost.
func within(middleware []Middleware, h Handler) Handler {
	for _, wrap := range slices.Backward(middleware) {
		h = wrap(h)
	}
	return h
}

func handleRequest[Req, Rsp any, PReq wire.Pointer[Req], PRsp wire.Pointer[Rsp]](
	rt *route, handler func(context.Context, *Session, PReq) (PRsp, error),
) {
	answerWith[Req, Rsp, PReq, PRsp](rt)
	rt.setSessionHandler(func(ctx context.Context, s *Session, msg wire.Message) (wire.Message, error) {
		return orEmpty(handler(ctx, s, msg.(PReq)))
	})
}

func orEmpty[Rsp any, PRsp wire.Pointer[Rsp]](rsp PRsp, err error) (wire.Message, error) {
	switch {
	case err != nil:
		return nil, err
	case rsp == nil:
		return PRsp(new(Rsp)), nil
	}
	return rsp, nil
}

func answerWith[Req, Rsp any, PReq wire.Pointer[Req], PRsp wire.Pointer[Rsp]](rt *route) {
	mustPair[Req, Rsp, PReq, PRsp]()
	rt.newResponse = func() wire.Message { return PRsp(new(Rsp)) }
	rt.response = rt.newResponse().WireType()
	rt.sealed = rt.sealed || rt.response.Sealed
}

func mustPair[Req, Rsp any, PReq wire.Pointer[Req], PRsp wire.Pointer[Rsp]]() {
	req, rsp := PReq(new(Req)).WireType(), PRsp(new(Rsp)).WireType()
	if want := req.ID.WithKind(wire.Response); rsp.ID != want {
		panic(fmt.Sprintf("evenstep: the response to %s must have the id %v, but %s has %v", req.Name, want, rsp.Name, rsp.ID))
	}
}

var kindNames = [...]string{wire.Request: "a request", wire.Response: "a response", wire.Notify: "a notify", wire.Sync: "a view"}

func checkType(msg wire.Message, want wire.Kind) error {
	switch typ := msg.WireType(); {
	case typ.ID.Kind() != want:
		return fmt.Errorf("evenstep: %s (%v) is used as %s, whose id must end in %02d", typ.Name, typ.ID, kindNames[want], want)
	case typ.ID.Reserved() && !inside.Owns(msg):
		return fmt.Errorf("evenstep: %s (%v) is in a module that belongs to Evenstep; use 1 to 239", typ.Name, typ.ID)
	case typ.Class == wire.Bulk:
		return fmt.Errorf("evenstep: %s (%v) describes a transfer; use Transfer and HandleBulk", typ.Name, typ.ID)
	case typ.Class != wire.Control || typ.Keyless:
		return payload.Check(typ)
	}
	return nil
}

// encode makes m the uncompressed form of a game's message, with its body in buf.
func (srv *Server) encode(m *frame.Message, buf *bufpool.Buffer, msg wire.Message, want wire.Kind) error {
	if err := checkType(msg, want); err != nil {
		return err
	}
	if err := checkOutgoing(msg.WireType()); err != nil {
		return err
	}
	return payload.Encode(m, buf, msg, srv.limits.MaxMessage)
}

func (srv *Server) encodeResponse(buf *bufpool.Buffer, rt *route, rsp wire.Message) error {
	if rsp == nil || rsp.WireType().ID != rt.response.ID {
		return errors.New("middleware returned no response, or that of another request")
	}
	return payload.EncodeBody(buf, rsp, rt.response, srv.limits.MaxMessage)
}

func (srv *Server) encodeBody(buf *bufpool.Buffer, msg wire.Message) error {
	return payload.EncodeBody(buf, msg, msg.WireType(), srv.limits.MaxMessage)
}
