package evenstep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/evenstep/evenstep/internal/bulk/porter"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/metrics"
	"github.com/evenstep/evenstep/internal/pause"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// HandleBulk registers the handler of the uploads that a notify of class
// wire.Bulk describes. Its error, under the rules of [Handle], or its success
// goes to the client's Transfer. If it succeeds without reading to the end, the
// rest is read and checked for it.
//
// Each upload runs, middleware included, on a goroutine of its own beside the
// session's other handlers, so it needs a lock for what it shares with them.
// ctx ends when the transfer fails. The session is saved after it has returned.
func HandleBulk[Msg any, PMsg wire.Pointer[Msg]](
	srv *Server, handler func(ctx context.Context, s *Session, msg PMsg, in wire.Incoming) error,
) {
	if err := porter.Check(PMsg(new(Msg)).WireType()); err != nil {
		panic(fmt.Errorf("evenstep: %w", err))
	}
	rt := routeFor[Msg, PMsg](srv)
	if rt.upload != nil {
		panic(fmt.Sprintf("evenstep: %s already has a handler", rt.typ.Name))
	}
	rt.upload = func(ctx context.Context, s *Session, msg wire.Message, in wire.Incoming) error {
		return handler(ctx, s, msg.(PMsg), in)
	}
}

type uploadHandler func(context.Context, *Session, wire.Message, wire.Incoming) error

// Transfer streams r to the player, described by msg, a notify of class
// wire.Bulk. It blocks, through reconnects, until the client has checked the
// bytes and its handler has returned, and returns that handler's error. It
// reads r on the caller's goroutine. A fifth transfer at once waits its turn.
//
// An error that matches wire.ErrOutcomeUnknown means that the handler may have
// succeeded. docs/bulk.md lists the others.
func (s *Session) Transfer(ctx context.Context, msg wire.Message, r io.Reader, options wire.TransferOptions) error {
	switch typ := msg.WireType(); {
	case typ.Direction == wire.ToServer:
		return checkOutgoing(typ)
	case s.dry || IsDryRun(ctx):
		return nil
	case s.noTransfers:
		return wire.ErrUnknownMessage.With("cause", "the client takes no transfers")
	case s.srv.withholds(typ, s.version):
		if s.srv.retired(typ) {
			return errRetired(typ)
		}
		return wire.ErrUnknownMessage.With("cause", "the message is newer than the client")
	}
	if s.far != nil {
		if err := porter.Check(msg.WireType()); err != nil {
			return err
		}
		return s.transferFar(ctx, msg, r, options)
	}
	s.user.mu.Lock()
	p := s.transferState()
	s.user.mu.Unlock()
	bytes, err := p.Send(ctx, msg, r, options)
	reason, named := errors.AsType[*wire.Error](err)
	if err != nil && !named {
		reason = wire.ErrTransferCancelled
	}
	s.srv.countTransfer("download", reason, bytes)
	return err
}

func (srv *Server) countTransfer(direction string, reason *wire.Error, bytes uint64) {
	result := "done"
	if reason != nil {
		result = metrics.Label(reason)
	}
	srv.metrics.Transfers.WithLabelValues(direction, result).Inc()
	srv.metrics.TransferBytes.WithLabelValues(direction).Add(float64(bytes))
}

// transferState returns the session's porter, which it has only from its first
// transfer on. The caller holds user.mu, as for the next function.
func (s *Session) transferState() *porter.Porter {
	if s.porter == nil {
		s.porter = porter.New(&transferHost{session: s}, &s.user.mu, &s.link, uint64(s.srv.config.Limits.UploadBytes))
		if s.welcomed {
			s.porter.Admit()
		}
		if s.ended != nil {
			s.porter.Stop(s.ended)
		} else if s.quiet != nil {
			s.porter.Stop(wire.ErrShutdown)
		}
	}
	return s.porter
}

var offerID = (*syspb.BulkOffer)(nil).WireType().ID

func (s *Session) receiveTransferMessage(m frame.Message) {
	// An offer that is refused or cancelled at once never waits for its turn,
	// so all are counted here too.
	if now := s.inbox.now; m.ID == offerID {
		_, abuse := s.user.offers.Offer(&s.srv.rate, s.stall.earliestSent(now), now)
		s.abusive = s.abusive || abuse
	}
	if s.abusive || s.transferState().ReceiveMessage(&m, s.inbox.now) != nil {
		s.abusive = true
	}
}

// A transferHost is the session as its porter sees it.
type transferHost struct{ session *Session }

// Now implements porter.Host.
func (h *transferHost) Now() time.Duration { return h.session.srv.now() }

// Connected implements porter.Host.
func (h *transferHost) Connected() bool { return h.session.conn != nil }

// Wake implements porter.Host.
func (h *transferHost) Wake() {
	if c := h.session.conn; c != nil {
		c.sock.Wake()
	}
}

// Handled implements porter.Host.
func (h *transferHost) Handled(result *wire.Error, bytes uint64) {
	s := h.session
	s.srv.countTransfer("upload", result, bytes)
	if s.ended != nil {
		s.startRunner() // which has waited for the handlers before saving
	}
}

// Handle implements porter.Host.
func (h *transferHost) Handle(ctx context.Context, id wire.ID, description []byte, in wire.Incoming) (refusal *wire.Error) {
	s, srv := h.session, h.session.srv
	rt := srv.routes[id]
	if rt != nil && rt.upload == nil {
		rt = nil
	}
	if h.awaitTurn(ctx, rt); ctx.Err() != nil {
		return wire.ErrTransferCancelled
	}
	if rt == nil {
		return wire.ErrUnknownMessage.With("id", id)
	}
	rt.count(1)
	defer func() {
		if v := recover(); v != nil {
			refusal = srv.recovered("handler", v, "type", rt.typ.Name, "user", s.user.id)
		}
	}()
	msg, refusal := s.decode(rt, description)
	if refusal != nil {
		return refusal
	}
	handler := within(srv.middleware, func(ctx context.Context, s *Session, msg wire.Message) (wire.Message, error) {
		return nil, rt.upload(ctx, s, msg, in)
	})
	switch _, err := handler(ctx, s, msg); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return wire.ErrTransferCancelled // the porter knows the real reason
	default:
		return srv.reasonFor(err, "type", rt.typ.Name, "user", s.user.id)
	}
}

// awaitTurn holds an offer back until it fits the rates. rt may be nil.
func (h *transferHost) awaitTurn(ctx context.Context, rt *route) {
	s, srv := h.session, h.session.srv
	s.user.mu.Lock()
	now := srv.now()
	wait, abuse := s.user.offerPace.offer(srv, &srv.rate, rt, now, now)
	s.user.offerPace.take(&srv.rate, rt, now)
	if wait > 0 {
		s.noteLimit(rt, abuse)
	}
	if abuse {
		s.endLocked(errRateAbuse)
	}
	s.user.mu.Unlock()
	pause.For(ctx, wait)
}
