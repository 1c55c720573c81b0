package evenstep

import (
	"encoding/binary"
	"time"

	"github.com/evenstep/evenstep/internal/bufpool"
	"github.com/evenstep/evenstep/internal/bulk"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// An inbox holds the messages that wait for the session's runner, each as its
// time of arrival and a record.
type inbox struct {
	buf *bufpool.Buffer
	// size is at most what the client counts for these messages, so one that
	// keeps to its window never fills the inbox.
	size int
	now  time.Duration // when the bytes being parsed arrived
}

func (in *inbox) put(m *frame.Message) {
	if in.buf == nil {
		in.buf = bufpool.Get()
	}
	before := len(in.buf.B) + 8
	in.buf.B = frame.AppendRecord(binary.LittleEndian.AppendUint64(in.buf.B, uint64(in.now)), m)
	in.size += len(in.buf.B) - before
}

// take returns the waiting messages, or nil. The caller releases the buffer.
func (in *inbox) take() *bufpool.Buffer {
	buf := in.buf
	in.buf, in.size = nil, 0
	return buf
}

func (in *inbox) discard() {
	if buf := in.take(); buf != nil {
		buf.Release()
	}
}

// nextInInbox fills m from the start of a taken buffer.
func nextInInbox(m *frame.Message, b []byte) (arrived time.Duration, rest []byte) {
	return time.Duration(binary.LittleEndian.Uint64(b)), b[8+frame.ParseRecord(m, b[8:]):]
}

// A stall is a time in which the client's messages could not reach us. Those
// that arrive up to until may have been sent at any time since from.
type stall struct{ from, until, longest time.Duration }

// A backlog may take this long to arrive, or this many times its stall: a link
// that has just come back is often not much faster than the game.
const (
	backlogTime   = 10 * time.Second
	backlogFactor = 10
)

func (st stall) earliestSent(arrived time.Duration) time.Duration {
	if arrived <= st.until {
		return min(max(st.from, arrived-st.longest), arrived)
	}
	return arrived
}

func (s *Session) noteStall(now time.Duration) {
	if heard := s.link.Heard(); heard > s.stall.until {
		s.stall.from = heard
	}
	// A chain of stalls earns no more than the longest single one.
	longest := s.srv.config.HeartbeatTimeout + s.srv.config.ResumeWindow
	until := max(s.stall.until, now+max(backlogTime, backlogFactor*(now-s.link.Heard())))
	s.stall = stall{from: s.stall.from, until: until, longest: longest}
}

// receive takes the frames that c's reader has. It never waits for game code,
// so heartbeats and acks pass a slow handler.
func (s *Session) receive(c *conn, d *frame.Decoder) *wire.Error {
	srv := s.srv
	now := srv.now()
	d.Allow(srv.limits.MaxMessage)
	s.user.mu.Lock()
	defer s.user.mu.Unlock()
	if s.conn != c {
		return wire.ErrSuperseded
	}
	if s.link.Overdue(now) {
		s.noteStall(now)
	}
	s.link.Hear(now)
	s.confirmed, s.inbox.now = true, now
	sampled := s.link.Clock.SampledAt()

	var err *wire.Error
	for f := new(frame.Frame); err == nil && d.Next(f); {
		err = s.receiveFrame(c, f, now)
	}
	switch {
	case err == wire.ErrBadSeal:
		s.lost = true // a message is gone, so only a resync can follow
		s.link.Reset()
	case s.inbox.size > srv.limits.MaxQueued+srv.limits.MaxMessage:
		s.endLocked(wire.ErrAbuse.With("limit", "queued_bytes"))
	case s.inbox.buf != nil || s.loggedOut:
		s.startRunner()
	default:
		s.link.Acknowledge() // pieces of a message at most
	}
	if s.link.Clock.SampledAt() != sampled {
		srv.metrics.RTT.Observe(s.link.Clock.RTT().Seconds())
	}
	s.endIfAbusive()
	s.wakeWriter()
	return err
}

func (s *Session) receiveFrame(c *conn, f *frame.Frame, now time.Duration) *wire.Error {
	if f.Seq != 0 {
		if s.quiet != nil {
			return nil // draining: never acknowledged, so the client knows
		}
		return s.link.Receive(f, now, (*sink)(s))
	}
	if link.IsLatest(f) {
		err := s.link.Receive(f, now, (*sink)(s))
		s.callCourier()
		return err
	}
	if s.porter != nil && bulk.IsFrame(f.ID) {
		if err := s.porter.ReceiveFrame(&f.Message, now); err != nil {
			return err
		}
	} else if f.ID != frame.Ack || !s.link.Advances(f.Ack) {
		if err := c.takeUnnumbered(f, now); err != nil {
			return err
		}
	}
	switch f.ID {
	case closeID:
		var bye syspb.Close
		if bye.UnmarshalVT(f.Body) == nil && bye.Final {
			s.loggedOut = true
			return wire.ErrLoggedOut
		}
		return wire.ErrDisconnected
	case laneID:
		if err := s.openLane(c); err != nil {
			return err
		}
	case helloID, loginID, resumeID:
		return wire.ErrProtocol.With("cause", "already logged in")
	}
	return s.link.Receive(f, now, (*sink)(s))
}
