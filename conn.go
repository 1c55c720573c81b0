package evenstep

import (
	"cmp"
	"context"
	"log/slog"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/evenstep/evenstep/internal/admit"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/metrics"
	"github.com/evenstep/evenstep/internal/ratelimit"
	"github.com/evenstep/evenstep/internal/socket"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// unnumberedRate bounds the frames that bypass a session's own limit: pings,
// heartbeats and acks that free nothing.
var unnumberedRate = ratelimit.NewRule(wire.Rate{PerSecond: 200, Burst: 2000})

// maxUnreadAnswers bounds, in bytes, what waits for a client that pings or asks
// for lanes and does not read. A full burst fits.
const maxUnreadAnswers = 256 << 10

var (
	helloID  = (*syspb.HelloReq)(nil).WireType().ID
	loginID  = (*syspb.LoginReq)(nil).WireType().ID
	resumeID = (*syspb.ResumeReq)(nil).WireType().ID
	laneID   = (*syspb.LaneReq)(nil).WireType().ID
	closeID  = (*syspb.Close)(nil).WireType().ID
)

// An arrival is what is known of a connection before its first frame.
type arrival struct {
	transport string
	addr      netip.Addr
	port      uint16 // the TCP port that it reached, or 0
	ticket    *admit.Ticket
	deadline  time.Time   // for logging in
	refusal   *wire.Error // final, unlike the ticket's
}

// What a connection without a session may send next.
type stage uint8

const (
	wantHello stage = iota
	wantLoginOrResume
	wantLogin // after a refused resume
	loggingIn
)

// A conn is one connection. Its identity is its generation: a session acts
// only for the conn that it is attached to, so the late clean-up of an old one
// touches nothing.
type conn struct {
	srv     *Server
	sock    socket.Conn
	session atomic.Pointer[Session] // set at most once
	addr    netip.Addr
	port    uint16
	ticket  *admit.Ticket
	gauge   metrics.Gauge
	opening atomic.Pointer[opening] // nil once attached, to free it

	// The reader's.
	stage      stage
	terms      terms
	unnumbered ratelimit.Bucket
}

// An opening is the time that a connection has for logging in.
type opening struct {
	ctx    context.Context
	cancel context.CancelFunc
}

func (srv *Server) open(stream socket.Stream, a arrival) {
	c := &conn{srv: srv, addr: a.addr, port: a.port, ticket: a.ticket, gauge: srv.metrics.Connections.WithLabelValues(a.transport)}
	c.sock.Init(stream, c, &srv.pool)
	o := new(opening)
	o.ctx, o.cancel = context.WithDeadline(context.Background(), a.deadline)
	c.opening.Store(o)

	srv.mu.Lock()
	accepted := srv.beginWork()
	if accepted {
		srv.conns[c] = struct{}{}
	}
	srv.mu.Unlock()
	c.gauge.Inc()
	if refusal := cmp.Or(a.refusal, a.ticket.Refusal); refusal != nil {
		c.drop(refusal, a.refusal != nil)
	} else if !accepted {
		c.drop(wire.ErrShutdown, false)
	}
	context.AfterFunc(o.ctx, func() {
		if c.session.Load() == nil {
			c.drop(wire.ErrTimeout, false)
		}
	})
	c.sock.Start()
}

func (c *conn) endOpening() {
	if o := c.opening.Swap(nil); o != nil {
		o.cancel()
	}
}

// close sends unsent, then the reason, and closes. It may be called under a
// user's lock, and leaves the session alone.
func (c *conn) close(unsent []byte, reason *wire.Error, final bool) bool {
	if reason != wire.ErrDisconnected {
		unsent = link.AppendClose(unsent, reason, final)
	}
	if !c.sock.Close(unsent) {
		return false
	}
	metrics.Count(c.srv.metrics.Closed, reason)
	c.endOpening()
	return true
}

// drop closes the connection and lets its session, if it has one, wait for a
// resume. The caller holds no lock.
func (c *conn) drop(reason *wire.Error, final bool) {
	if c.close(nil, reason, final) && reason.Code.Type() == wire.Argument {
		c.srv.log.SampleAside(slog.LevelWarn, "connection broke the protocol", "address", c.addr, "reason", reason)
	}
	if s := c.session.Load(); s != nil {
		s.user.mu.Lock()
		defer s.user.mu.Unlock()
		if s.conn == c {
			s.detach()
		}
	}
}

// Receive implements socket.Owner.
func (c *conn) Receive(d *frame.Decoder) {
	defer func() {
		// A fault of ours costs this connection, not all who share its reader.
		if v := recover(); v != nil {
			c.drop(c.srv.recovered("reader", v, "address", c.addr), false)
		}
	}()
	var err *wire.Error
	s := c.session.Load()
	for s == nil && err == nil {
		var f frame.Frame
		if !d.Next(&f) {
			break
		}
		err = c.handshake(&f)
		s = c.session.Load()
	}
	if s != nil && err == nil {
		err = s.receive(c, d)
	}
	if err = cmp.Or(err, d.Err()); err != nil {
		c.drop(err, err.Code == wire.ErrVersion.Code || err.Code == wire.ErrSealingRequired.Code)
	}
}

// handshake takes a frame from a connection that has no session yet.
func (c *conn) handshake(f *frame.Frame) *wire.Error {
	if f.Seq != 0 || f.Batch {
		return wire.ErrProtocol.With("cause", "not logged in")
	}
	if err := c.takeUnnumbered(f, c.srv.now()); err != nil || f.ID == frame.Ping {
		return err
	}
	switch {
	case f.ID == helloID && c.stage == wantHello:
		c.stage = wantLoginOrResume
		return c.hello(f.Body)
	case f.ID == resumeID && c.stage == wantLoginOrResume:
		c.stage = wantLogin
		return c.resume(f.Body)
	case f.ID == loginID && (c.stage == wantLoginOrResume || c.stage == wantLogin):
		c.stage = loggingIn
		return c.beginLogin(&f.Message)
	case f.ID == closeID:
		return wire.ErrDisconnected
	}
	return wire.ErrProtocol.With("cause", "unexpected "+f.ID.String())
}

// takeUnnumbered charges f to the connection's own budget, and answers a ping.
func (c *conn) takeUnnumbered(f *frame.Frame, now time.Duration) *wire.Error {
	switch {
	case !c.unnumbered.Allow(&unnumberedRate, now):
		return wire.ErrAbuse
	case f.ID != frame.Ping:
		return nil
	case len(f.Body) > frame.MaxPing:
		return wire.ErrTooLarge.With("limit", frame.MaxPing)
	}
	return c.answer(frame.Append(nil, &frame.Frame{Message: frame.Message{ID: frame.Pong, Body: f.Body}}))
}

// answer sends a frame that no queue of the session's bounds.
func (c *conn) answer(b []byte) *wire.Error {
	if c.sock.Send(b) > maxUnreadAnswers {
		return wire.ErrTooSlow
	}
	return nil
}

// Fill implements socket.Owner.
func (c *conn) Fill(dst []byte) ([]byte, bool) {
	s := c.session.Load()
	if s == nil {
		return dst, false
	}
	s.user.mu.Lock()
	defer s.user.mu.Unlock()
	if s.conn != c {
		return dst, false
	}
	dst = s.link.AppendOutput(dst, c.srv.now)
	dst, more := s.porter.Fill(dst, s.link.HasOutput())
	c.srv.metrics.BytesSent.Add(float64(len(dst)))
	return dst, more
}

// Ended implements socket.Owner.
func (c *conn) Ended() { c.drop(wire.ErrDisconnected, false) }

// Released implements socket.Owner.
func (c *conn) Released() {
	c.ticket.Leave()
	c.gauge.Dec()
	c.srv.mu.Lock()
	defer c.srv.mu.Unlock()
	if _, counted := c.srv.conns[c]; counted {
		delete(c.srv.conns, c)
		c.srv.work.Done()
	}
}
